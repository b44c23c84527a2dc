description: Across a bifurcation.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: Lorenz
  parameters: {sigma: 10, beta: 2.6666666667, rho: 150}
  attractor: {point: [1, 1, 1], step: 0.002}
test:
  parameters: {rho: 35}
