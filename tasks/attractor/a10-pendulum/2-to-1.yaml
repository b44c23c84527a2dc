kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: DrivenPendulum
  parameters: {d: 0.2, f: 2.4, omega: 0.7}
  attractor: 2
test:
  attractor: 1
