# @package _global_
# Conklin et al. 2021, with Tree-MAML.
defaults:
  - override /dataset: cogs
  - override /model: transformer
  - override /kernel: tree
