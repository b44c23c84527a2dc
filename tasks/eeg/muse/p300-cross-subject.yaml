kind: decode
domain: eeg
level: system
confounds: [year of recording]
train:
  dataset: muse
  state: P300
test:
  subjects: new
labels: [nontarget, target]
epochs: {paradigm: evoked, length: 0.8}
