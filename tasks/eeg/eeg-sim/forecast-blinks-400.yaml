kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {blinks: 400}
windows: 8
split: run
series: eeg-sim/forecast-blinks
