description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: Duffing
  parameters: {alpha: 1, beta: -1, delta: 0.3, omega: 1.2, gamma: 0.24}
  attractor: {point: [1, 0], step: 0.05}
test:
  parameters: {gamma: 0.2}
