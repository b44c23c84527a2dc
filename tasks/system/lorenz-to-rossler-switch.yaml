kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: Lorenz
test:
  system: Rossler
switch: 64
