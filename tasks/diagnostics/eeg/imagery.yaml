kind: decode
domain: eeg
level: system
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 26, 79]
  runs: [4, 8, 12]
  channels: [FC3, FC4, C3, Cz, C4, CP3, CP4, Pz]
test:
  subjects: new
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
folds: 3
