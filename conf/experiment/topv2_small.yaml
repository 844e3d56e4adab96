# @package _global_
# The copying LSTM on TOPv2.
defaults:
  - copying
  - override /dataset: topv2

dataset:
  tokens: text
trainer:
  max_steps: 2500
evaluation:
  every_steps: 500
