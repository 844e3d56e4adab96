# @package _global_
# Guo, Kim & Rush 2020. They train until convergence and tune noise.alpha in [0.1, 1.5].
defaults:
  - override /dataset: iwslt14
  - override /model: transformer_iwslt
  - override /objective: supervised
  - override /noise: seqmix
  - override /optimizer: inverse_sqrt

model:
  dropout: 0.4
batch:
  tokens: 4096
loss:
  label_smoothing: 0.1
  per: token
optimizer:
  weight_decay: 5e-4
trainer:
  max_epochs: 100
  save_every: 1000
evaluation:
  every_epochs: 2
search:
  beam: 15
preset:
  seqmix:
    partners: length
