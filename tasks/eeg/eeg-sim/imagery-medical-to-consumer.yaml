kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
  hardware: medical
test:
  hardware: consumer
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
