kind: decode
domain: eeg-sim
level: attractor
train:
  dataset: eeg-sim
  state: closed
test:
  state: open
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
