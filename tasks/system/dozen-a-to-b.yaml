kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Lorenz, Rucklidge, NewtonLiepnik, Dadras, Hadley, Lorenz96, Thomas, Duffing,
    ForcedBrusselator, CaTwoPlus, IkedaDelay, DoubleGyre]
test:
  system: [Rossler, Halvorsen, Arneodo, Chua, Aizawa, RabinovichFabrikant, NuclearQuadrupole,
    HindmarshRose, BeerRNN, Blasius, HastingsPowell, SprottTorus]
training_windows: 8
