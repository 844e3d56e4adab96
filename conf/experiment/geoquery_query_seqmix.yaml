# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - geoquery_question_seqmix
  - override /dataset: geoquery_sql_query
