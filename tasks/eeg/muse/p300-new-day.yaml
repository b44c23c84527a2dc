description: The same person, five days later.
kind: decode
domain: eeg
level: initial-condition
train:
  dataset: muse
  state: P300
  subjects: [1]
  sessions: [1]
test:
  sessions: [2]
labels: [nontarget, target]
epochs: {paradigm: evoked, length: 0.8}
