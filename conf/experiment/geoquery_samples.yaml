# @package _global_
# The induced grammar on GeoQuery, and behind it a small LSTM that is trained with its samples.
defaults:
  - override /dataset: geoquery_funql
  - override /model: lstm_small
  - override /objective: supervised
  - override /augment: grammar
  - override /parser: grammar

model:
  dropout: 0.3
batch:
  size: 64
optimizer:
  lr: 3e-3
  power: 1.0
  clip_norm: 5.0
trainer:
  max_steps: 3000
evaluation:
  checkpoint: last  # The nqg splits have no dev set, and the few questions that are held out would choose at random.
  every_steps: 1000
