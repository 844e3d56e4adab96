# @package _global_
# Csordás, Irie & Schmidhuber 2021.
defaults:
  - override /dataset: scan_length_26
  - override /model: transformer_universal
  - override /objective: supervised
  - override /optimizer: constant

batch:
  size: 256
loss:
  per: token
optimizer:
  lr: 1e-3
  clip_norm: 5.0
trainer:
  max_steps: 50000
evaluation:
  checkpoint: last
  every_steps: 5000
