# @package _global_
# Lev-MAML on generated SCAN, in a few minutes on two cores.
defaults:
  - override /dataset: scan_turn_left
  - override /model: lstm_small

model:
  layers: 1
batch:
  size: 48
optimizer:
  lr: 6e-3
  clip_norm: 5.0
trainer:
  max_steps: 600
evaluation:
  every_steps: 100
