description: Left or right hand, learnt from real movement and tested on imagined movement.
kind: decode
domain: eeg
level: attractor
train:
  dataset: eegmmidb
  subjects: [1, 2, 3, 4, 26, 79]
  state: executed
  runs: [3]
test:
  state: imagined
  runs: [4, 8, 12]
labels: [left_hand, right_hand]
epochs: {paradigm: cued, length: 3}
