description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: LossyChua
  parameters: {beta: 14.2857142857, gamma: 0, m0: -1.1428571429, m1: -0.7142857143, alpha: 8}
  attractor: {point: [0.7, 0, 0], step: 0.005}
test:
  parameters: {alpha: 7.6}
