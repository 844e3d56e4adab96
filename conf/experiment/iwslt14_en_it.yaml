# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - iwslt14_de_en

dataset:
  source: en
  target: it
model:
  dropout: 0.3
optimizer:
  weight_decay: 1e-4
search:
  beam: 5
