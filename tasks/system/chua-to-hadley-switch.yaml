kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: Chua
test:
  system: Hadley
switch: 64
