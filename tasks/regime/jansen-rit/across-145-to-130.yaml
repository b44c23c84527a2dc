description: Across a bifurcation.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: JansenRit
  parameters: {p: 145}
  attractor: {point: [0, 0, 0, 0, 0, 0], step: 0.001}
test:
  parameters: {p: 130}
