# @package _global_
# The copying LSTM on text-to-SQL.
defaults:
  - copying
  - override /dataset: text2sql
