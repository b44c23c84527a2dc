kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Rossler
  parameters: {a: 0.29, b: 0.14, c: 4.52}
  attractor: 1
test:
  attractor: 2
