description: Random tokens whose labels repeat every 128 positions, for two periods past the training length.
kind: annotate
domain: extrapolation
train:
  period: 128
  length: 512
  sequences: 10000
test:
  length: 768
  sequences: 200
