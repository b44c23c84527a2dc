kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  lost: [C3, O1]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
