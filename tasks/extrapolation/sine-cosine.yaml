description: sin x cos 2x, which is not linear in the first two harmonics.
kind: regress
domain: extrapolation
train:
  function: sine-cosine
  inputs: {x: [-pi, pi]}
  samples: 200
  grid: true
test:
  inputs: {x: [2pi, 4pi]}
  samples: 400
