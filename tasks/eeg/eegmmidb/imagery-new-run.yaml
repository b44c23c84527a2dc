description: A later run of the same sitting.
kind: decode
domain: eeg
level: initial-condition
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 26, 79]
  runs: [4, 8]
test:
  runs: [12]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
