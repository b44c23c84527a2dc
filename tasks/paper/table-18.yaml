# Figures from Aguilar et al., arXiv:2605.07483v2, CC BY 4.0.
title: "Table 18, Exp. 3.3: how far past the training length"
columns: [ID %, OOD %]
margin: 2
rows:
  transformer, fourier, beyond=256: ["-", 0.0 ± 0.0]
  transformer, fourier, beyond=1024: ["-", 0.0 ± 0.0]
  transformer, fourier, beyond=4096: ["-", 0.0 ± 0.0]
  transformer, learned, beyond=256: ["-", 98.4 ± 1.1]
  transformer, learned, beyond=1024: ["-", 98.6 ± 0.1]
  transformer, learned, beyond=4096: ["-", 98.6 ± 0.1]
  mamba, fourier, beyond=256: ["-", 0.0 ± 0.0]
  mamba, fourier, beyond=1024: ["-", 0.2 ± 0.4]
  mamba, fourier, beyond=4096: ["-", 0.0 ± 0.0]
  mamba, learned, beyond=256: ["-", 98.6 ± 0.3]
  mamba, learned, beyond=1024: ["-", 98.4 ± 0.1]
  mamba, learned, beyond=4096: ["-", 98.5 ± 0.3]
  s4d, fourier, beyond=256: ["-", 0.0 ± 0.0]
  s4d, fourier, beyond=1024: ["-", 0.0 ± 0.0]
  s4d, fourier, beyond=4096: ["-", 0.0 ± 0.0]
  s4d, learned, beyond=256: ["-", 98.8 ± 0.8]
  s4d, learned, beyond=1024: ["-", 98.6 ± 0.2]
  s4d, learned, beyond=4096: ["-", 98.6 ± 0.0]
