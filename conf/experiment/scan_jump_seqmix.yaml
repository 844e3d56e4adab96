# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - override /dataset: scan_jump
  - override /model: lstm_seqmix
  - override /objective: supervised
  - override /noise: seqmix
  - override /optimizer: plateau

batch:
  size: 64
optimizer:
  clip_norm: 1.0
trainer:
  max_epochs: 50
evaluation:
  every_epochs: 1
preset:
  seqmix:
    alpha: 0.5
    repeat_short: true
