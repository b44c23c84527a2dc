description: Another lab with the same make of headset. It is two minutes of one person, so it is
  not ranked.
kind: decode
domain: eeg
level: system
confounds: [brief eye closures]
train:
  dataset: emotiv-guinea-bissau
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  group: control
  channels: [AF3, F7, F3, FC5, T7, P7, O1, O2, P8, T8, FC6, F4, F8, AF4]
test:
  dataset: eye-state
labels: [open, closed]
epochs: {paradigm: continuous, length: 2}
split: subject
ranked: false
folds: 3
