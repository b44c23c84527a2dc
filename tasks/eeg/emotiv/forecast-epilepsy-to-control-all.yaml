kind: forecast
domain: eeg
level: regime
confounds: [subjects, day of recording, order of eye states]
train:
  dataset: emotiv-guinea-bissau
  group: epilepsy
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  group: control
folds: 3
