kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  sensor: {gain: 1.5}
switch: 64
