# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 9, Exp. 3.1: what each way of validating picks"
columns: [right %, fourier, poly-7, poly-9, raw]
margin: 2
share: 0.02
rows:
  cross-validation: [81.3 ± 3.4, 244, 37, 19, 0]
  near-boundary: [100.0 ± 0.0, 300, 0, 0, 0]
