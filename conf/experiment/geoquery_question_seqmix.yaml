# @package _global_
# Guo, Kim & Rush 2020.
defaults:
  - override /dataset: geoquery_sql_question
  - override /model: lstm_seqmix
  - override /objective: supervised
  - override /noise: seqmix
  - override /optimizer: plateau

model:
  copy: true
  dropout: 0.4
batch:
  size: 32
optimizer:
  plateau_factor: 0.7
trainer:
  max_epochs: 180
evaluation:
  every_epochs: 1
  checkpoint: last
preset:
  seqmix:
    alpha: 0.6
