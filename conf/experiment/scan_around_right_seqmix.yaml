# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - scan_jump_seqmix
  - override /dataset: scan_around_right

preset:
  seqmix:
    alpha: 1.0
