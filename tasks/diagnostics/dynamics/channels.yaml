kind: forecast
domain: dynamics
level: noise
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  sensor: {lost: [1]}
