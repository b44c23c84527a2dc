kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: JansenRit
  parameters: {p: 125}
  attractor: 2
test:
  attractor: 1
switch: 64
