kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: HindmarshRoseNeuron
  parameters: {b: 2.9, current: 2.61, r: 0.03}
  attractor: 1
test:
  attractor: 2
