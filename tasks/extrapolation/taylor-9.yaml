description: The Taylor polynomial of degree 9 that agrees with sin x on the training window.
kind: regress
domain: extrapolation
train:
  function: taylor-9
  inputs: {x: [-pi, pi]}
  samples: 128
  grid: true
test:
  inputs: {x: [pi, 3pi]}
