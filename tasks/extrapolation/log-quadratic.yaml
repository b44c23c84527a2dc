description: log y = 2 log x − log² x.
kind: regress
domain: extrapolation
train:
  function: log-quadratic
  inputs: {x: [0.5, 2]}
  samples: 200
  grid: true
test:
  inputs: {x: [2, 6]}
  samples: 400
