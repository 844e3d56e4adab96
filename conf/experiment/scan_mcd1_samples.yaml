# @package _global_
# A small LSTM on SCAN MCD1, with samples from the induced grammar.
defaults:
  - override /dataset: scan_mcd1
  - override /model: lstm_small
  - override /objective: supervised
  - override /augment: grammar

batch:
  size: 64
optimizer:
  lr: 3e-3
  power: 1.0
  clip_norm: 5.0
trainer:
  max_steps: 8000
