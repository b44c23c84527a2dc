kind: decode
domain: eeg-sim
level: attractor
train:
  dataset: eeg-sim
  state: open
test:
  state: closed
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
