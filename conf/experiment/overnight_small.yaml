# @package _global_
# The copying LSTM on Overnight.
defaults:
  - copying
  - override /dataset: overnight
