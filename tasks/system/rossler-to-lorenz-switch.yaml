kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: Rossler
test:
  system: Lorenz
switch: 64
