kind: forecast
domain: dynamics
level: initial-condition
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  starts: {draw: 1}
