# @package _global_
# The copying LSTM on Okapi.
defaults:
  - copying
  - override /dataset: okapi

dataset:
  tokens: text
trainer:
  max_steps: 2500
