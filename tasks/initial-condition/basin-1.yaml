kind: forecast
domain: dynamics
level: initial-condition
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  starts: {kind: basin, size: 1}
context: 4
horizon: 128
windows: 256
training_windows: 192
series: basin
