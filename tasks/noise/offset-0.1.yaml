kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  sensor: {offset: 0.1}
series: offset
