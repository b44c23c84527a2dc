kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: Hadley
test:
  system: Chua
switch: 64
