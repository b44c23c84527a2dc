description: For choosing a baseline's defaults. No system here is in core.
kind: forecast
domain: dynamics
level: system
train:
  system: [Finance, HyperYan, SprottB, ChenLee, CellCycle, VossDelay]
test:
  system: [GenesioTesi, SprottG, SaltonSea, ItikBanksTumor, MultiChua, OscillatingFlow]
training_windows: 8
