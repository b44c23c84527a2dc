description: sin x, from one cycle to the next.
kind: regress
domain: extrapolation
train:
  function: sine
  inputs: {x: [-pi, pi]}
  samples: 128
  grid: true
test:
  inputs: {x: [pi, 3pi]}
