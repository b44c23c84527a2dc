kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Rossler, Halvorsen, Arneodo, Chua, Aizawa, RabinovichFabrikant, NuclearQuadrupole,
    HindmarshRose, BeerRNN, Blasius, HastingsPowell, SprottTorus]
test:
  system: [Lorenz, Rucklidge, NewtonLiepnik, Dadras, Hadley, Lorenz96, Thomas, Duffing,
    ForcedBrusselator, CaTwoPlus, IkedaDelay, DoubleGyre]
training_windows: 8
