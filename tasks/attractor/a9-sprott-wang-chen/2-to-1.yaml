kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: SprottWangChen
  parameters: {a: 0.01}
  attractor: 2
test:
  attractor: 1
