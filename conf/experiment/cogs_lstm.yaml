# @package _global_
# Conklin et al. 2021, with Tree-MAML.
defaults:
  - override /dataset: cogs
  - override /model: lstm
  - override /kernel: tree

kernel:  # As in the authors' code. Both favour the first lines of the training file.
  tie_seed: null
  filler: true
