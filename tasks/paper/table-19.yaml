# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 19, Exp. 3.3: the size of the state"
columns: [ID %, OOD %]
margin: 2
rows:
  mamba, fourier, state=16: [0.2 ± 0.3, 0.2 ± 0.3]
  mamba, fourier, state=64: [0.1 ± 0.1, 0.1 ± 0.1]
  mamba, fourier, state=256: [0.2 ± 0.1, 0.1 ± 0.1]
  mamba, learned, state=16: [0.0 ± 0.0, 99.5 ± 0.1]
  mamba, learned, state=64: [0.0 ± 0.0, 99.3 ± 0.1]
  mamba, learned, state=256: [0.0 ± 0.0, 99.2 ± 0.2]
  mamba, none, state=16: [92.1 ± 0.8, 98.9 ± 0.1]
  mamba, none, state=64: [92.4 ± 0.9, 99.2 ± 0.3]
  mamba, none, state=256: [91.4 ± 0.5, 99.0 ± 0.3]
  s4d, fourier, state=16: [0.0 ± 0.0, 0.0 ± 0.0]
  s4d, fourier, state=64: [0.1 ± 0.1, 0.2 ± 0.1]
  s4d, fourier, state=256: [1.5 ± 2.1, 1.9 ± 2.7]
  s4d, learned, state=16: [0.0 ± 0.0, 99.4 ± 0.2]
  s4d, learned, state=64: [0.0 ± 0.0, 99.4 ± 0.3]
  s4d, learned, state=256: [0.0 ± 0.0, 99.2 ± 0.1]
  s4d, none, state=16: [0.0 ± 0.0, 0.0 ± 0.0]
  s4d, none, state=64: [79.4 ± 22.3, 81.5 ± 21.8]
  s4d, none, state=256: [98.0 ± 0.6, 98.9 ± 0.0]
