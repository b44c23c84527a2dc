kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {drift: 0.2}
windows: 8
split: run
series: eeg-sim/forecast-drift
