# @package _global_
# Conklin et al. 2021, with Lev-MAML.
defaults:
  - override /dataset: scan_mcd2
  - override /model: transformer

kernel:  # As in the authors' code. Both favour the first lines of the training file.
  tie_seed: null
  filler: true
