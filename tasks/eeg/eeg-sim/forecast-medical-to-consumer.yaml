kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
  hardware: medical
test:
  hardware: consumer
windows: 8
split: run
