description: x², with noise.
kind: regress
domain: extrapolation
train:
  function: power-law
  inputs: {x: [1, 2]}
  samples: 150
  noise: 0.2
  draws: 10
test:
  inputs: {x: [2, 10]}
  samples: 300
regret: false
