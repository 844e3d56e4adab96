# @package _global_
# The copying LSTM on CFQ, with its conjuncts grouped.
defaults:
  - copying
  - override /dataset: cfq_mcd1

dataset:
  via: grouped_sparql
model:
  copy: false
  dropout: 0.1
trainer:
  max_steps: 3000
evaluation:
  every_steps: 1500  # Its dev set is large.
