kind: forecast
domain: eeg-sim
level: system
train:
  dataset: eeg-sim
test:
  species: macaque
windows: 8
