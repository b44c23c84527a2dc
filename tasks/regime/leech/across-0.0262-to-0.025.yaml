description: Across a bifurcation.
kind: forecast
domain: dynamics
level: regime
shift: functional
train:
  system: LeechInterneuron
  parameters: {b_h: 0.03391, tau_k: 0.9, v_shift: -0.0262}
  attractor: {point: [-0.04, 0.1, 0.2], step: 0.0005}
test:
  parameters: {v_shift: -0.025}
