description: A real exoplanet's period in years, from its orbit's size in AU and its star's mass in suns.
kind: regress
domain: extrapolation
train:
  table: exoplanets
  inputs: {pl_orbsmax: [0, 0.5], st_mass: [0, null]}
  target: pl_orbper
  unit: 365.25
  positive: [pl_orbper, pl_orbsmax, st_mass, st_rad, st_teff]
test:
  inputs: {pl_orbsmax: [0.5, 20]}
confounds: [discovery method]
regret: false
