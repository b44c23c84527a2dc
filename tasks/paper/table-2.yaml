# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 2, Exp. 1.2: a power law against an exponential"
columns: [ID %, OOD % on power-law, OOD % on exponential]
margin: 1
share: 0.1
rows:
  power-law, none, mlp: [1.2 ± 0.2, 85.1 ± 1.0, 100.0 ± 0.0]
  power-law, log-log, ols: [1.0 ± 0.5, 3.2 ± 1.7, 99.8 ± 0.0]
  power-law, log-log, tabpfn: [1.3 ± 0.3, 85.4 ± 1.0, 100.0 ± 0.0]
  power-law, log-log, timesfm: ["-", 28.3 ± 0.0, 99.8 ± 0.0]
  power-law, log-y, ols: [3.2 ± 0.3, "> 9999", 13.5 ± 3.1]
  exponential, none, mlp: [1.4 ± 0.2, 88.3 ± 1.2, 100.0 ± 0.0]
  exponential, log-log, ols: [3.1 ± 0.2, 5.6 ± 3.1, 99.8 ± 0.0]
  exponential, log-y, ols: [1.1 ± 0.5, "> 9999", 12.8 ± 8.8]
  exponential, log-y, tabpfn: [1.4 ± 0.3, 80.6 ± 3.3, 100.0 ± 0.0]
  exponential, log-y, timesfm: ["-", "> 9999", 29.6 ± 0.0]
