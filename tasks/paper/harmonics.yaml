# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Exp. 1.3: sin x cos 2x, from its first two harmonics"
columns: [OOD %]
margin: 1
share: 0.1
rows:
  ols: [82]
  mlp: [2.5]
