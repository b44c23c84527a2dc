description: Sines of 6 angles and their product, one turn further on in each.
kind: regress
domain: extrapolation
train:
  function: torus
  dimensions: 6
  inputs: {x: [0, 2pi]}
  samples: 4096
test:
  inputs: {x: [2pi, 4pi]}
  samples: 2048
regret: false
