# @package _global_
# The copying LSTM on ATIS in FunQL.
defaults:
  - copying
  - override /dataset: atis_funql

trainer:
  max_steps: 2500
