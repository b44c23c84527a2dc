kind: forecast
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: closed
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  state: open
folds: 3
