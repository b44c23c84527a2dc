kind: decode
domain: eeg
level: noise
train:
  dataset: moabb:Nakanishi2015
test:
  artifacts: {muscle: 20}
labels: ['9.25', '11.25', '13.25']
epochs: {paradigm: cued, length: 4}
folds: 3
