description: log y = 1 − 2 exp(−x).
kind: regress
domain: extrapolation
train:
  function: saturating
  inputs: {x: [0.5, 2]}
  samples: 200
  grid: true
test:
  inputs: {x: [2, 6]}
  samples: 400
