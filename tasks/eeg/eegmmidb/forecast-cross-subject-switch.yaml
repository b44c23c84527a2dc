kind: forecast
domain: eeg
level: system
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 26, 79]
  runs: [4, 8]
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  subjects: new
switch: 64
folds: 3
