kind: decode
domain: eeg-sim
level: noise
train:
  dataset: eeg-sim
test:
  artifacts: {muscle: 80}
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
series: eeg-sim/imagery-muscle
