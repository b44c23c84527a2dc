kind: forecast
domain: dynamics
level: attractor
shift: functional
train:
  system: KaiserOscillator
  parameters: {mu: 0.1, alpha: 0.144, beta: 0.005}
  attractor: 2
test:
  attractor: 1
