description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: JansenRit
  parameters: {p: 250}
  attractor: {point: [0, 0, 0, 0, 0, 0], step: 0.001}
test:
  parameters: {p: 200}
