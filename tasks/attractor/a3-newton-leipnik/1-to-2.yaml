kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: NewtonLiepnik
  parameters: {a: 0.4, b: 0.175}
  attractor: 1
test:
  attractor: 2
