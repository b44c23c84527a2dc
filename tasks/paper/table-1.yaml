# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 1, Exp. 1.1: sine against its Taylor polynomial"
columns: [ID %, OOD % on sine, OOD % on taylor-9]
margin: 1
share: 0.1
rows:
  sine, fourier, ols: [0.0 ± 0.0, 0.0 ± 0.0, 99.8 ± 0.0]
  sine, fourier, sindy: [0.0 ± 0.0, 0.0 ± 0.0, 99.8 ± 0.0]
  sine, fourier, mlp: [0.3 ± 0.3, 0.3 ± 0.3, 99.8 ± 0.0]
  sine, fourier, tabpfn: [0.1 ± 0.0, 0.1 ± 0.0, 99.8 ± 0.0]
  sine, fourier, timesfm: ["-", 1.0 ± 0.0, 99.8 ± 0.0]
  sine, none, sindy: [0.0 ± 0.0, "> 9999", 42.5 ± 0.0]
  sine, none, mlp: [0.3 ± 0.1, 155.9 ± 4.0, 100.6 ± 0.0]
  sine, none, tabpfn: [0.2 ± 0.0, 226.2 ± 0.0, 101.0 ± 0.0]
  sine, none, timesfm: ["-", 8.9 ± 0.0, 99.8 ± 0.0]
  taylor-9, none, sindy: [0.0 ± 0.0, "> 9999", 0.0 ± 0.0]
  taylor-9, none, mlp: [0.6 ± 0.5, 154.3 ± 2.5, 100.5 ± 0.0]
  taylor-9, none, tabpfn: ["-", 224.0 ± 0.0, 101.0 ± 0.0]
  taylor-9, none, timesfm: ["-", 9.5 ± 0.0, 99.8 ± 0.0]
