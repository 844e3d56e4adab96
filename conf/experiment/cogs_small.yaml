# @package _global_
# Variable-free COGS at a size for CPUs. An easier task than the published one.
defaults:
  - override /dataset: cogs_variable_free
  - override /model: transformer_small
  - override /kernel: tree

batch:
  size: 32
optimizer:
  lr: 2e-3
