description: Random tokens whose labels repeat every 256 positions, for two periods past the training length.
kind: annotate
domain: extrapolation
train:
  period: 256
  length: 1024
  sequences: 10000
test:
  length: 1536
  sequences: 200
