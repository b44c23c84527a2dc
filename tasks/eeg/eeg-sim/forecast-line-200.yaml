kind: forecast
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {line: 200}
windows: 8
split: run
series: eeg-sim/forecast-line
