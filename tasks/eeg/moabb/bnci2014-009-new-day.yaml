kind: decode
domain: eeg
level: initial-condition
train:
  dataset: moabb:BNCI2014_009
  sessions: [0, 1]
test:
  sessions: [2]
labels: [NonTarget, Target]
epochs: {paradigm: evoked, length: 0.8}
per_subject: true
