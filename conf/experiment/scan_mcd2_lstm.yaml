# @package _global_
# Conklin et al. 2021, with Lev-MAML.
defaults:
  - override /dataset: scan_mcd2
  - override /model: lstm
