description: Imagined left or right hand, in a subject who was left out.
kind: decode
domain: eeg
level: system
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 26, 79]
  runs: [4, 8, 12]
test:
  subjects: new
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
