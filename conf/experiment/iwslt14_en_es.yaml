# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - iwslt14_en_it

dataset:
  target: es
