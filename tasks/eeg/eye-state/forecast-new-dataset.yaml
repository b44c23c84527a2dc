description: Two minutes of one person, so it is not ranked.
kind: forecast
domain: eeg
level: system
confounds: [brief eye closures]
train:
  dataset: emotiv-guinea-bissau
  subjects: [2, 5, 6, 11, 12, 16, 18, 21, 27, 35, 71, 72, 78]
  group: control
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  dataset: eye-state
split: subject
ranked: false
folds: 3
