# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - scan_jump_seqmix
  - override /dataset: scan_turn_left

preset:
  seqmix:
    alpha: 0.1
