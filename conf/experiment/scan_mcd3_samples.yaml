# @package _global_
defaults:
  - scan_mcd1_samples
  - override /dataset: scan_mcd3
