kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Duffing
  parameters: {alpha: 1, beta: -1, delta: 0.1, gamma: 0.35, omega: 1.4}
  attractor: 2
test:
  attractor: 1
