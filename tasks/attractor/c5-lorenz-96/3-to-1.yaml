kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Lorenz96
  parameters: {f: 7}
  attractor: 3
test:
  attractor: 1
