# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.cogs.RecogsPositional
  name: recogs_positional
  trees: cogs
trainer:
  max_steps: 6000
evaluation:
  metrics: [semantic_match, exact_match]
  checkpoint: last
  every_steps: 1000
