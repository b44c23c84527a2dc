kind: forecast
domain: eeg
level: noise
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: open
  channels: [F3, F4, T7, T8, P7, P8, O1, O2]
test:
  artifacts: {line: 20}
series: eegmmidb/forecast-line
folds: 3
