# @package _global_
# Lev-MAML on generated SCAN, in a few minutes on two cores.
defaults:
  - override /dataset: scan_length
  - override /model: lstm_small

model:
  layers: 1
batch:
  size: 64
optimizer:
  lr: 1e-2
  clip_norm: 5.0
trainer:
  max_steps: 400
evaluation:
  every_steps: 100
