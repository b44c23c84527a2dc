description: The test side of imagery, with labels from another species alone.
kind: decode
domain: eeg-sim
level: system
train:
  dataset: eeg-sim
  species: macaque
test:
  species: human
split: subject
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
folds: 3
