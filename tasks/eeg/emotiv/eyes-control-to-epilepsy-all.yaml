description: Eyes open or closed, learnt on controls and tested on people with epilepsy.
kind: decode
domain: eeg
level: regime
confounds: [subjects, day of recording, order of eye states]
train:
  dataset: emotiv-guinea-bissau
  group: control
  channels: [AF3, F7, F3, FC5, T7, P7, O1, O2, P8, T8, FC6, F4, F8, AF4]
test:
  group: epilepsy
labels: [open, closed]
epochs: {paradigm: continuous, length: 4}
folds: 3
