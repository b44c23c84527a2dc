kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: LiSprott
  parameters: {a: 6, b: 0.1}
  attractor: 1
test:
  attractor: 3
