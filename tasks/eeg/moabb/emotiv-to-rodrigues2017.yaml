kind: decode
domain: eeg
level: system
confounds: [hardware]
train:
  dataset: emotiv-guinea-bissau
  group: control
  channels: [FC5, FC6, T7, T8, P7, P8, O1, O2]
test:
  dataset: moabb:Rodrigues2017
labels: [open, closed]
epochs: {paradigm: continuous, length: 4}
split: subject
folds: 5
