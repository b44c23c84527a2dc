kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: RabinovichFabrikant
  parameters: {a: 1.1, g: 0.18}
  attractor: 2
test:
  attractor: 3
