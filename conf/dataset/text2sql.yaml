# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.text2sql.Text2Sql
  domain: scholar  # or atis, advising
  split: query  # or question
  values: true  # false leaves names such as city_name0
  name: text2sql_${.domain}_${.split}${oc.select:preset.name_with_${.values},''}
  trees: sql
evaluation:
  metrics: [exact_match, unordered_match, well_formed]
preset:
  name_with_False: _without_values
