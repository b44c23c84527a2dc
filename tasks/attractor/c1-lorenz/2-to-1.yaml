kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: Lorenz
  parameters: {sigma: 0.12, rho: 0, beta: -0.6}
  attractor: 2
test:
  attractor: 1
