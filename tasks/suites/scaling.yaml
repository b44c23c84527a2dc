name: scaling
version: 2
description: For sweeps. Half of the dynamics groups of core, and its ranked EEG groups.
windows: 16
exclude: [within-regime, "*-size-matched"]
tasks:
  # Every second group in alphabetical order, which gives 12 different systems
  - bouali-a
  - chua-a
  - dadras-a
  - duffing-b
  - hastings-powell-a
  - hopfield-a
  - jansen-rit-a
  - lorenz-84-a
  - newton-leipnik-b
  - rabinovich-fabrikant-a
  - rossler-b
  - sprott-wang-chen-a
  # EEG decoding
  - ssvep
  - eyes
  - anaesthesia
  - imagery
  - sim-imagery
  # EEG forecasting
  - sim-forecast
  - eyes-forecast
  - awake-forecast
  - anaesthesia-forecast
