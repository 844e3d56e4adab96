# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.cfq.Cfq
  name: cfq_mcd1
  trees: sparql
evaluation:
  metrics: [unordered_match, exact_match, well_formed]
