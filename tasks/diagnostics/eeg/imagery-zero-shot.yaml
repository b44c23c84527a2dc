description: The test side of imagery, with labels from real movements alone.
kind: decode
domain: eeg
level: attractor
confounds: [subjects]
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: executed
  runs: [3]
  channels: [FC3, FC4, C3, Cz, C4, CP3, CP4, Pz]
test:
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 26, 79]
  state: imagined
  runs: [4, 8, 12]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
folds: 3
