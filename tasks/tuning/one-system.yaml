description: For choosing a baseline's defaults. No system here is in core.
kind: forecast
domain: dynamics
level: noise
train:
  system: [Finance, GenesioTesi, SaltonSea, HyperYan]
test:
  noise: 0.1
