kind: decode
domain: eeg
level: initial-condition
train:
  dataset: moabb:BNCI2014_001
  sessions: [0train]
test:
  sessions: [1test]
labels: [left_hand, right_hand, feet, tongue]
epochs: {paradigm: cued, length: 4}
per_subject: true
