description: Left or right hand, learnt from real movement and tested on imagined movement.
kind: decode
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  state: executed
  runs: [3, 7, 11]
test:
  state: imagined
  runs: [4, 8, 12]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
folds: 10
