# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 4, Exp. 2.2: Kepler's third law. a is the orbit; M, R and T are the star's"
columns: [ID %, OOD %]
margin: 1
share: 0.1
rows:
  a, M, mlp: [6.9 ± 0.2, 79.0 ± 2.1]
  log a, log M, ols: [4.2 ± 0.0, 3.8 ± 0.0]
  log a, log M, sindy: [3.9 ± 0.0, 2.1 ± 0.0]
  log a, log M, mlp: [4.4 ± 0.1, 60.9 ± 2.5]
