kind: decode
domain: eeg
level: initial-condition
train:
  dataset: muse
  state: SSVEP
  runs: [data_2017-09-14-21.20.04.csv, data_2017-09-14-21.22.51.csv]
test:
  runs: [data_2017-09-14-21.25.17.csv]
labels: [20, 30]
epochs: {paradigm: cued, length: 3}
