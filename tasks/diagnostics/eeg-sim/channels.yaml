kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
  channels: [F3, F4, C3, Cz, C4, Pz, O1, O2]
test:
  channels: [C3, C4]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
folds: 3
