seed: 5
dataset:
  trees: brackets
  tokens: words
  bpe_size: 10000
  via: null
  _target_: metacomp.datamodules.datasets.funql.GeoQueryFunql
  split: nqg_tmcd_1
  name: geoquery_funql_nqg_tmcd_1
kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 1000
  temperature: 4.0
  neighbour_share: 0.5
  similarity:
    _target_: metacomp.kernels.levenshtein.LevenshteinKernel
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.001
  betas:
  - 0.9
  - 0.999
  weight_decay: 0.0
  clip_norm: null
  warmup_steps: 0
  min_lr: 1.0e-05
  power: 0.5
  plateau_factor: 0.5
  plateau_patience: 10
  schedule: polynomial
trainer:
  max_steps: null
  max_epochs: null
  max_examples: null
  max_passes: null
  patience: null
  start_from: null
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: float32
  threads: 1
  log_every: 20
  save_every: 100
batch:
  size: 128
  tokens: null
  accumulate: 1
loss:
  label_smoothing: 0.0
  per: example
search:
  beam: 1
  length_penalty: 1.0
  length_base: null
  length_ratio: 8.0
  batch_tokens: 6000
evaluation:
  sets: null
  metrics:
  - exact_match
  monitor: dev
  every_steps: null
  every_epochs: null
  checkpoint: best
  average: 5
metric:
  exact_match:
    _target_: metacomp.experiments.scoring.metrics.ExactMatch
model:
  _target_: metacomp.lightning_modules.decoding.grammar.GrammarParser
  least_confidence: 0.0
objective:
  _target_: metacomp.lightning_modules.objectives.Maml
  inner_lr: 0.001
  gradient: exact
  difference_step: 0.01
noise:
  _target_: metacomp.datamodules.batching.noise.Noise
augment:
  _target_: metacomp.datamodules.augment.base.Augmenter
parser:
  _target_: null
logger:
  name: csv
choices:
  experiment: null
  logger: csv
  parser: none
  augment: none
  noise: none
  kernel: levenshtein
  objective: maml
  model: grammar
  dataset: geoquery_funql
  optimizer: polynomial
  trainer: auto
unused:
- objective
- kernel
- noise
- optimizer
- trainer
- batch
- loss
- evaluation.monitor
- evaluation.every_steps
- evaluation.every_epochs
- evaluation.checkpoint
- evaluation.average
