kind: decode
domain: eeg-sim
level: initial-condition
train:
  dataset: eeg-sim
  runs: [1, 2]
test:
  runs: [3, 4]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
