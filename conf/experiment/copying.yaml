# @package _global_
# A small LSTM that copies, for a few minutes on a CPU. It goes with any dataset.
defaults:
  - override /model: lstm_small
  - override /objective: supervised

model:
  copy: true
  layers: 1
  dropout: 0.3
batch:
  size: 32
optimizer:
  lr: 5e-3
  clip_norm: 5.0
trainer:
  max_steps: 1500
