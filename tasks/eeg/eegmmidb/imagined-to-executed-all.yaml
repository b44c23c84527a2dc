kind: decode
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  state: imagined
  runs: [4, 8, 12]
test:
  state: executed
  runs: [3, 7, 11]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
folds: 10
