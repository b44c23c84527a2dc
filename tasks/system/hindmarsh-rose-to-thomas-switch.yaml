kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: HindmarshRose
test:
  system: Thomas
switch: 64
