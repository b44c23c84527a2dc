kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  lost: [C3, O1]
windows: 8
split: run
