description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: Thomas
  parameters: {b: 1, a: 0.26}
  attractor: {point: [1, 0, -0.5], step: 0.1}
test:
  parameters: {a: 0.3}
