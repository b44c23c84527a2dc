kind: decode
domain: eeg
level: noise
confounds: [subjects]
train:
  dataset: moabb:BNCI2020_001
  hardware: gel
  subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]
  channels: [FC3, FCz, FC4, C3, Cz, C4, CP3, CPz, CP4]
test:
  hardware: dry
  subjects: [31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45]
labels: [palmar_grasp, lateral_grasp]
epochs: {paradigm: evoked, length: 4}
folds: 5
