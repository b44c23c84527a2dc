kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  sensor: {mixing: 0.2}
series: mixing
