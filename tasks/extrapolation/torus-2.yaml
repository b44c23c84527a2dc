description: Sines of 2 angles and their product, one turn further on in each.
kind: regress
domain: extrapolation
train:
  function: torus
  dimensions: 2
  inputs: {x: [0, 2pi]}
  samples: 512
test:
  inputs: {x: [2pi, 4pi]}
  samples: 2048
regret: false
