kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: CoupledWilsonCowan
  parameters: {p: 1.5, k: 1.25}
  attractor: 2
test:
  attractor: 1
