# @package _global_
# The anchored network on CFQ, with its conjuncts grouped, for a quarter of an hour. The settings were chosen on dev.
defaults:
  - anchored
  - override /dataset: cfq_mcd1

dataset:
  via: grouped_sparql
model:
  dropout: 0.1
  hiding: 0.0
  count_floor: 0.05
  order_weight: 0.0
trainer:
  max_steps: 8000
