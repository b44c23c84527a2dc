description: From a 64-channel cap to an Emotiv headset, on the channels that they share.
kind: decode
domain: eeg
level: noise
confounds: [dataset, subjects]
train:
  dataset: eegmmidb
  runs: [1, 2]
  channels: [AF3, F7, F3, FC5, T7, P7, O1, O2, P8, T8, FC6, F4, F8, AF4]
  group: control
  hardware: medical
test:
  dataset: emotiv-guinea-bissau
  group: control
  hardware: consumer
labels: [open, closed]
epochs: {paradigm: continuous, length: 4}
folds: 3
