kind: decode
domain: eeg-sim
level: regime
train:
  dataset: eeg-sim
test:
  dose: 0.5
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 2}
split: run
series: eeg-sim/imagery-dose
