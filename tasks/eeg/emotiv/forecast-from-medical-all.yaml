kind: forecast
domain: eeg
level: noise
confounds: [dataset, subjects]
train:
  dataset: eegmmidb
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
  group: control
  hardware: medical
test:
  dataset: emotiv-guinea-bissau
  group: control
  hardware: consumer
folds: 3
