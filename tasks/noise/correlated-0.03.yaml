kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  noise: {strength: 0.03, correlation: 0.8}
series: correlated
