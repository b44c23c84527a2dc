kind: decode
domain: eeg
level: system
train:
  dataset: moabb:Zhou2016
test:
  subjects: new
labels: [left_hand, right_hand, feet]
epochs: {paradigm: cued, length: 5}
