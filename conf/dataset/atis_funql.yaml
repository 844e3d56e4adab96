# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.okapi.AtisFunql
  split: length  # or standard
  name: atis_funql_${.split}
  trees: prefix
evaluation:
  metrics: [exact_match, unordered_match, well_formed]
