# @package _global_
# Multi30k de-en at a size for CPUs.
defaults:
  - override /dataset: multi30k
  - override /model: transformer_iwslt
  - override /objective: supervised
  - override /optimizer: polynomial

model:
  hidden: 128
  layers: 2
  feed_forward: 384
  dropout: 0.1
batch:
  tokens: 1024
loss:
  label_smoothing: 0.1
  per: token
optimizer:
  lr: 3e-3
  betas: [0.9, 0.98]
  warmup_steps: 300
  power: 1.0
  clip_norm: 1.0
trainer:
  max_epochs: 6
evaluation:
  every_epochs: 1
search:
  beam: 5
preset:
  seqmix:
    alpha: 0.1
    partners: length
