# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.overnight.Overnight
  domain: calendar  # or basketball, blocks, housing, publications, recipes, restaurants, socialnetwork
  split: standard  # or template_0 to template_4
  name: overnight_${.domain}_${.split}
  trees: sexpr
evaluation:
  metrics: [exact_match, well_formed]
