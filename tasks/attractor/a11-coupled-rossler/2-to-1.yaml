kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: CoupledRossler
  parameters: {a: 0.2, b: 0.2, c: 5.7, k: 0.11}
  attractor: 2
test:
  attractor: 1
