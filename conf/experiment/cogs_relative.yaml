# @package _global_
# Csordás, Irie & Schmidhuber 2021.
defaults:
  - override /dataset: cogs
  - override /model: transformer_relative
  - override /objective: supervised
  - override /optimizer: constant

batch:
  size: 128
loss:
  per: token
optimizer:
  lr: 1e-4
  clip_norm: 1.0
trainer:
  max_steps: 50000
evaluation:
  checkpoint: last
  every_steps: 5000
