kind: decode
domain: eeg
level: initial-condition
confounds: [feedback]
train:
  dataset: moabb:BNCI2014_004
  sessions: [0train, 1train, 2train]
test:
  sessions: [3test, 4test]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 4}
per_subject: true
