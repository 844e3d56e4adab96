# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - geoquery_query_seqmix
  - override /augment: geca

model:
  dropout: 0.0
