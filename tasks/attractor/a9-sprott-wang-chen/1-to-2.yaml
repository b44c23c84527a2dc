kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: SprottWangChen
  parameters: {a: 0.01}
  attractor: 1
test:
  attractor: 2
