# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.cogs.Cogs
  name: cogs
  trees: cogs
  revision: 2022
  variable_free: false
trainer:
  max_steps: 6000
evaluation:
  checkpoint: last  # COGS's dev set says nothing about generalisation.
  every_steps: 1000
