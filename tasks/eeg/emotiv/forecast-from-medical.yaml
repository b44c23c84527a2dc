kind: forecast
domain: eeg
level: noise
confounds: [dataset, subjects]
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
  group: control
  hardware: medical
test:
  dataset: emotiv-guinea-bissau
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  group: control
  hardware: consumer
folds: 3
