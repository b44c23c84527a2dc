kind: forecast
domain: eeg-sim
level: regime
train:
  dataset: eeg-sim
test:
  dose: 1
windows: 8
split: run
switch: 64
