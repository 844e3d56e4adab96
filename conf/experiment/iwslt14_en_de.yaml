# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - iwslt14_de_en

dataset:
  source: en
  target: de
