kind: forecast
domain: dynamics
level: initial-condition
shift: surface
train:
  system: Rucklidge
test:
  starts: {kind: stable, size: 1}
context: 4
horizon: 128
windows: 64
training_windows: 192
