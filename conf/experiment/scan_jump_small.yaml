# @package _global_
# SCAN jump at a size for CPUs.
defaults:
  - override /dataset: scan_jump
  - override /model: lstm_small
  - override /objective: supervised

model:
  layers: 1
  dropout: 0.2
batch:
  size: 64
optimizer:
  lr: 5e-3
  clip_norm: 1.0
trainer:
  max_steps: 2000
preset:
  seqmix:
    repeat_short: true
