# @package _global_
# The copy model on GeoQuery's query split, at a size for CPUs.
defaults:
  - override /dataset: geoquery_sql_query
  - override /model: lstm_small
  - override /objective: supervised
  - override /kernel: tree

model:
  copy: true
  layers: 1
  dropout: 0.3
batch:
  size: 32
optimizer:
  lr: 5e-3
  clip_norm: 5.0
kernel:
  top_k: 50
preset:
  seqmix:
    alpha: 0.6
