kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {muscle: 80}
windows: 8
split: run
series: eeg-sim/forecast-muscle
