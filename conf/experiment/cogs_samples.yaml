# @package _global_
# A small Transformer on COGS as published, by way of the variable-free form, with samples from the induced grammar.
defaults:
  - override /dataset: cogs
  - override /model: transformer_small
  - override /objective: supervised
  - override /augment: grammar

dataset:
  via: variable_free
batch:
  size: 64
optimizer:
  lr: 2e-3
  power: 1.0
  warmup_steps: 200
  clip_norm: 5.0
trainer:
  max_steps: 6000
evaluation:
  every_steps: 2000
