kind: forecast
domain: dynamics
level: noise
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  noise: 0.1
