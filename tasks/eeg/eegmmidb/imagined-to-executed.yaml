kind: decode
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: imagined
  runs: [4, 8, 12]
test:
  state: executed
  runs: [3]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
