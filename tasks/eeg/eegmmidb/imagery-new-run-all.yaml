description: A later run of the same sitting.
kind: decode
domain: eeg
level: initial-condition
train:
  dataset: eegmmidb
  runs: [4, 8]
test:
  runs: [12]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
