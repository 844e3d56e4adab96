# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - scan_jump_seqmix
  - override /augment: geca

trainer:
  max_epochs: 150
preset:
  seqmix:
    alpha: 1.0
    repeat_short: false
