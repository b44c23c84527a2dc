kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Duffing
  parameters: {alpha: 1, beta: -1, delta: 0.15, gamma: 0.3, omega: 1}
  attractor: 1
test:
  attractor: 2
switch: 64
