description: 4^(x − 1), with noise. It stays within 11% of x² on the training window.
kind: regress
domain: extrapolation
train:
  function: exponential
  inputs: {x: [1, 2]}
  samples: 150
  noise: 0.2
  draws: 10
test:
  inputs: {x: [2, 10]}
  samples: 300
regret: false
