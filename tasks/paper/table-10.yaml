# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 10, Exp. 2.1: mass-action kinetics"
columns: [ID %, OOD %]
margin: 1
share: 0.1
rows:
  none, mlp: [0.5 ± 0.0, 24.4 ± 0.9]
  bilinear, ols: [0.0 ± 0.0, 0.0 ± 0.0]
  bilinear, mlp: [1.4 ± 1.2, 16.9 ± 1.3]
