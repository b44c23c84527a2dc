kind: decode
domain: eeg
level: initial-condition
train:
  dataset: moabb:Hinss2021
  sessions: [1]
test:
  sessions: [2]
labels: [easy, diff]
epochs: {paradigm: cued, length: 2}
per_subject: true
