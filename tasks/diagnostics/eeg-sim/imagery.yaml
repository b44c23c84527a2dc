kind: decode
domain: eeg-sim
level: system
train:
  dataset: eeg-sim
test:
  subjects: new
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
folds: 3
