kind: decode
domain: eeg
level: regime
confounds: [dataset, subjects, amplifier]
train:
  dataset: moabb:BNCI2014_009
  group: healthy
  channels: [Fz, Cz, Pz, Oz, P3, P4, PO7, PO8]
test:
  dataset: moabb:BNCI2014_008
  group: ALS
labels: [NonTarget, Target]
epochs: {paradigm: evoked, length: 0.8}
folds: 5
