# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Exp. 2.2: the exponents of Kepler's third law"
columns: [of a, of M]
margin: 0.005
rows:
  log a, log M, ols: [1.493, -0.493]
