kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
  hardware: consumer
test:
  hardware: medical
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
