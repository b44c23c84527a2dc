kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Lorenz96
  parameters: {f: 7}
  attractor: 1
test:
  attractor: 5
