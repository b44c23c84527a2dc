kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
  hardware: consumer
test:
  hardware: medical
windows: 8
split: run
