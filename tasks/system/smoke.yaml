kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Lorenz, Hadley, Thomas]
test:
  system: [Arneodo, Aizawa, Chua, Blasius, Duffing, CaTwoPlus, BeerRNN, SprottF]
training_windows: 8
