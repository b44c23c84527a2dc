description: Random tokens whose labels repeat every 16 positions, for two periods past the training length.
kind: annotate
domain: extrapolation
train:
  period: 16
  length: 64
  sequences: 10000
test:
  length: 96
  sequences: 200
