kind: decode
domain: eeg
level: regime
confounds: [subjects, day of recording, order of eye states]
train:
  dataset: emotiv-guinea-bissau
  subjects: [3, 7, 15, 17, 19, 23, 30, 32, 33]
  group: epilepsy
  channels: [AF3, F7, F3, FC5, T7, P7, O1, O2, P8, T8, FC6, F4, F8, AF4]
test:
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  group: control
labels: [open, closed]
epochs: {paradigm: continuous, length: 4}
folds: 3
