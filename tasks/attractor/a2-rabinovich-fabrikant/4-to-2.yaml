kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: RabinovichFabrikant
  parameters: {a: 1.1, g: 0.18}
  attractor: 4
test:
  attractor: 2
