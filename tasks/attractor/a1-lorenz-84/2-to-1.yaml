kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Lorenz84
  parameters: {a: 0.255, b: 4, f: 6.886, g: 1.347}
  attractor: 2
test:
  attractor: 1
