kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: LeechInterneuron
  parameters: {v_shift: -0.02598, b_h: 0.03391, tau_k: 0.9}
  attractor: 2
test:
  attractor: 1
