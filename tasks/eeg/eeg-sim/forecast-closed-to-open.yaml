kind: forecast
domain: eeg-sim
level: attractor
train:
  dataset: eeg-sim
  state: closed
test:
  state: open
windows: 8
split: run
