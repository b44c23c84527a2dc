description: Within one regime.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: HindmarshRoseNeuron
  parameters: {b: 3, r: 0.006, current: 3.6}
  attractor: {point: [-1, -5, 2], step: 0.025}
test:
  parameters: {current: 4}
