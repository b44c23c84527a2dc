description: The rate of change of one of two reacting species, 0.5 − 0.1 x1 − x1 x2.
kind: regress
domain: extrapolation
train:
  function: mass-action
  inputs: {x1: [0.4, 1.2], x2: [0.4, 1.2]}
  samples: 256
test:
  inputs: {x1: [0, 2], x2: [0, 2]}
  samples: 1024
