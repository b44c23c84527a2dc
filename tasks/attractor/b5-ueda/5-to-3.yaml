kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Duffing
  parameters: {alpha: 1, beta: 0, delta: 0.08, gamma: 0.2, omega: 1}
  attractor: 5
test:
  attractor: 3
