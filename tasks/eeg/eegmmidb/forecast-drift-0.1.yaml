kind: forecast
domain: eeg
level: noise
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  artifacts: {drift: 0.1}
series: eegmmidb/forecast-drift
folds: 3
