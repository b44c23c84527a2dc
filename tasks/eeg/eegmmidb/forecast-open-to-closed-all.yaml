kind: forecast
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  state: closed
folds: 3
