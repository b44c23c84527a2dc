kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: LossyChua
  parameters: {alpha: 8.4, beta: 12, gamma: -0.005, m0: -1.2, m1: -0.05}
  attractor: 1
test:
  attractor: 2
