description: Imagined left or right hand, in a subject who was left out.
kind: decode
domain: eeg
level: system
train:
  dataset: eegmmidb
  runs: [4, 8, 12]
test:
  subjects: new
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
folds: 10
