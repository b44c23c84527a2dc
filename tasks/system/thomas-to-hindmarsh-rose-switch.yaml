kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: Thomas
test:
  system: HindmarshRose
switch: 64
