kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: ThreeNeuronHopfield
  parameters: {w11: -1.4, w12: 1.2, w13: -7, w21: 1.1, w22: 0, w23: 2.8, w31: 0.64, w32: -2, w33: 4}
  attractor: 3
test:
  attractor: 2
