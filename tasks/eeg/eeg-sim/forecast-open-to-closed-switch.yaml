kind: forecast
domain: eeg-sim
level: attractor
train:
  dataset: eeg-sim
  state: open
test:
  state: closed
windows: 8
split: run
switch: 64
