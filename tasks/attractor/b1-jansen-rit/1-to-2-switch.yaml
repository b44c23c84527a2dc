kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: JansenRit
  parameters: {p: 125}
  attractor: 1
test:
  attractor: 2
switch: 64
