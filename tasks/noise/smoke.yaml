kind: forecast
domain: dynamics
level: noise
shift: surface
train:
  system: Halvorsen
test:
  noise: {strength: 0.1}
