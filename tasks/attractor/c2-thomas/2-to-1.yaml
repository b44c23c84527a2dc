kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Thomas
  parameters: {a: 0.201, b: 1}
  attractor: 2
test:
  attractor: 1
