# @package _global_
# Guo, Kim & Rush 2020. They give no number of epochs.
defaults:
  - override /dataset: wmt14
  - override /model: transformer_wmt
  - override /objective: supervised
  - override /noise: seqmix
  - override /optimizer: inverse_sqrt

batch:
  tokens: 3072
  accumulate: 4  # Their four GPUs. The step is the same on any number of devices.
loss:
  label_smoothing: 0.1
  per: token
optimizer:
  lr: 7e-4
  warmup_steps: 8000
trainer:
  max_epochs: 30
  save_every: 1000
evaluation:
  every_epochs: 1
  checkpoint: average
search:
  beam: 4
  length_penalty: 0.6
preset:
  seqmix:
    alpha: 0.1
