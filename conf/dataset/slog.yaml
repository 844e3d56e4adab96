# @package _global_
defaults: [recogs, _self_]
dataset:
  name: slog
  cogs_cases: false
evaluation:
  metrics: [exact_match]
