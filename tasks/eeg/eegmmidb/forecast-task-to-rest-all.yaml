kind: forecast
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  state: imagined
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
  runs: [4]
test:
  state: open
  runs: [1]
folds: 3
