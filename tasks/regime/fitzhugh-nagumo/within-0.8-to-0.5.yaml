description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: FitzHughNagumo
  parameters: {current: 0.8}
  attractor: {point: [0, 0], step: 0.05}
test:
  parameters: {current: 0.5}
