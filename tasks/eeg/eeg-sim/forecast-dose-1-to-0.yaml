kind: forecast
domain: eeg-sim
level: regime
train:
  dataset: eeg-sim
  dose: 1
test:
  dose: 0
windows: 8
split: run
