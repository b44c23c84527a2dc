kind: decode
domain: eeg
level: system
confounds: [amplifier]
train:
  dataset: eegmmidb
  runs: [4, 8, 12]
  channels: [Fz, FC3, FCz, FC4, C5, C3, C1, Cz, C2, C4, C6, CP3, CPz, CP4, Pz]
test:
  dataset: moabb:BNCI2014_001
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
