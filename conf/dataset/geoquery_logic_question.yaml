# @package _global_
defaults: [geoquery_sql_question, _self_]
dataset:
  name: geoquery_logic_question
  trees: brackets
  form: logic
evaluation:
  metrics: [exact_match]
