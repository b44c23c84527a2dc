kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: DrivenWilsonCowan
  parameters: {p: 1.21, a: 0.73, omega: 3.3}
  attractor: 1
test:
  attractor: 2
