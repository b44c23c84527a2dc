kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: [Lorenz, Rossler, Hadley, Thomas, Chua, HindmarshRose]
test:
  sensor: {downsample: 2}
series: downsample
