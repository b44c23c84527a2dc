kind: decode
domain: eeg
level: system
train:
  dataset: emotiv-guinea-bissau
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  subjects: new
labels: [open, closed]
epochs: {paradigm: continuous, length: 2}
folds: 3
