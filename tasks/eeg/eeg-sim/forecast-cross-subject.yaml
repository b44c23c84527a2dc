kind: forecast
domain: eeg-sim
level: system
train:
  dataset: eeg-sim
test:
  subjects: new
windows: 8
