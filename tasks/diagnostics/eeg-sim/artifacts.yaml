kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {blinks: 100}
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
folds: 3
