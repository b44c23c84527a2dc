kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: DrivenJansenRit
  parameters: {p: 120, a: 60, omega: 30}
  attractor: 1
test:
  attractor: 2
