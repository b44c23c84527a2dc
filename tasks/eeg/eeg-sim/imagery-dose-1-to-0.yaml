kind: decode
domain: eeg-sim
level: regime
train:
  dataset: eeg-sim
  dose: 1
test:
  dose: 0
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
