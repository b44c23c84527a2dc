kind: decode
domain: eeg
level: system
confounds: [year of recording]
train:
  dataset: muse
  state: N170
test:
  subjects: new
labels: [house, face]
epochs: {paradigm: evoked, length: 0.8}
