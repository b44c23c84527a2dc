description: Random tokens whose labels repeat every 512 positions, for two periods past the training length.
kind: annotate
domain: extrapolation
train:
  period: 512
  length: 2048
  sequences: 10000
test:
  length: 3072
  sequences: 200
