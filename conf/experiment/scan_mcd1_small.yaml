# @package _global_
# SCAN MCD1 at a size for CPUs.
defaults:
  - override /dataset: scan_mcd1
  - override /model: lstm_small

batch:
  size: 64
optimizer:
  lr: 3e-3
