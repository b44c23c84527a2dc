# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 12, Exp. 4.1: the map, on the torus"
columns: [OOD RMSE]
margin: 0.02
share: 0.1
rows:
  d=1, raw: [0.949 ± 0.038]
  d=1, learned-fourier: [0.736 ± 0.492]
  d=1, exact: [0.004 ± 0.010]
  d=2, raw: [0.560 ± 0.070]
  d=2, learned-fourier: [0.509 ± 0.253]
  d=2, exact: [0.003 ± 0.003]
  d=4, raw: [0.360 ± 0.039]
  d=4, learned-fourier: [0.428 ± 0.110]
  d=4, exact: [0.009 ± 0.005]
  d=6, raw: [0.247 ± 0.021]
  d=6, learned-fourier: [0.370 ± 0.101]
  d=6, exact: [0.019 ± 0.003]
  d=8, raw: [0.289 ± 0.042]
  d=8, learned-fourier: [0.274 ± 0.055]
  d=8, exact: [0.028 ± 0.002]
  d=12, raw: [0.428 ± 0.058]
  d=12, learned-fourier: [0.249 ± 0.068]
  d=12, exact: [0.008 ± 0.001]
