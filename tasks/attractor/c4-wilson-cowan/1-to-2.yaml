kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: CoupledWilsonCowan
  parameters: {p: 1.5, k: 1.25}
  attractor: 1
test:
  attractor: 2
