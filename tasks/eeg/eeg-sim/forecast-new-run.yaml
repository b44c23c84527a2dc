kind: forecast
domain: eeg-sim
level: initial-condition
train:
  dataset: eeg-sim
  runs: [1, 2]
test:
  runs: [3, 4]
windows: 8
