description: Random tokens whose labels repeat every 64 positions, for two periods past the training length.
kind: annotate
domain: extrapolation
train:
  period: 64
  length: 256
  sequences: 10000
test:
  length: 384
  sequences: 200
