kind: forecast
domain: eeg
level: system
train:
  dataset: eegmmidb
  runs: [4, 8]
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  subjects: new
folds: 3
