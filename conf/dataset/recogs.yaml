# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.cogs.CogsFolder
  name: recogs
  trees: cogs
  folder: ???
  train: train
  gen: gen
  cogs_cases: true
trainer:
  max_steps: 6000
evaluation:
  metrics: [exact_match, semantic_match]
  checkpoint: last
  every_steps: 1000
