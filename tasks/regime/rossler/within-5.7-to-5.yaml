description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: Rossler
  parameters: {a: 0.2, b: 0.2, c: 5.7}
  attractor: {point: [1, 1, 0], step: 0.02}
test:
  parameters: {c: 5}
