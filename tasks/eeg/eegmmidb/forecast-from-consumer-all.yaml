kind: forecast
domain: eeg
level: noise
confounds: [dataset, subjects]
train:
  dataset: emotiv-guinea-bissau
  group: control
  state: open
  hardware: consumer
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  dataset: eegmmidb
  hardware: medical
folds: 3
