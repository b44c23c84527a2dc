kind: forecast
domain: eeg
level: regime
confounds: [subjects, day of recording, order of eye states]
train:
  dataset: emotiv-guinea-bissau
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  group: control
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  subjects: [3, 7, 15, 17, 19, 23, 30, 32, 33]
  group: epilepsy
folds: 3
