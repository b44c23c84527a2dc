kind: decode
domain: eeg
level: noise
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  runs: [1, 2]
  channels: [AF3, F7, F3, FC5, T7, P7, O1, O2, P8, T8, FC6, F4, F8, AF4]
test:
  artifacts: {blinks: 100}
labels: [open, closed]
epochs: {paradigm: continuous, length: 4}
folds: 3
