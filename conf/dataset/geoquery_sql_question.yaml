# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.geoquery.GeoQuery
  name: geoquery_sql_question
  trees: sql
  form: sql
  split: question
  revision: current
evaluation:
  metrics: [exact_match, execution]
preset:
  geca:
    size: 4
    count: 3
    max_frequency: 50
    variants: null
    limit: 2000
