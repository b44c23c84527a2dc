description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: Lorenz96
  parameters: {f: 10}
  attractor: {point: [1.1, 1, 1, 1, 1, 1, 1, 1], step: 0.01}
test:
  parameters: {f: 8}
