# @package _global_
# The anchored network, for about a minute on a CPU. It goes with any dataset.
defaults:
  - override /model: anchored
  - override /objective: supervised

batch:
  size: 32
optimizer:
  lr: 5e-3
  weight_decay: 0.1
  clip_norm: 5.0
  warmup_steps: 20
  power: 1.0
trainer:
  max_steps: 1000
evaluation:
  monitor: null
  checkpoint: last
