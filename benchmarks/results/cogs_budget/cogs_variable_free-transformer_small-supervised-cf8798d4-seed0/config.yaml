seed: 0
dataset:
  trees: variable_free
  tokens: words
  bpe_size: 10000
  via: null
  _target_: metacomp.datamodules.datasets.cogs.Cogs
  name: cogs_variable_free
  revision: 2022
  variable_free: true
kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 1000
  temperature: 4.0
  neighbour_share: 0.5
  tie_seed: null
  filler: true
  similarity:
    _target_: metacomp.kernels.partial_tree.PartialTreeKernel
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.002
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
  max_examples: 4096000
  max_passes: null
  patience: null
  start_from: null
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: float32
  threads: null
  deterministic: true
  jobs_per_gpu: 1
  log_every: 20
  save_every: 100
batch:
  size: 32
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
  sets:
  - gen_dev
  metrics:
  - exact_match
  monitor: dev
  every_steps: 1000
  every_epochs: null
  checkpoint: last
  average: 5
metric:
  exact_match:
    _target_: metacomp.experiments.scoring.metrics.ExactMatch
model:
  _target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
  hidden: 96
  layers: 2
  heads: 4
  feed_forward: 256
  dropout: 0.1
  copy: false
  tie_output: false
  scale_embeddings: false
  encoder:
    _target_: metacomp.lightning_modules.models.transformer.TransformerEncoder
    hidden: 96
    layers: 2
    heads: 4
    feed_forward: 256
    dropout: 0.1
    inner_dropout: 0.1
    positions: true
  decoder:
    _target_: metacomp.lightning_modules.models.transformer.TransformerDecoder
    hidden: 96
    layers: 2
    heads: 4
    feed_forward: 256
    dropout: 0.1
    inner_dropout: 0.1
    positions: true
objective:
  _target_: metacomp.lightning_modules.objectives.Supervised
noise:
  _target_: metacomp.datamodules.batching.noise.Noise
augment:
  _target_: metacomp.datamodules.augment.base.Augmenter
parser:
  _target_: null
logger:
  name: csv
choices:
  experiment: cogs_small
  logger: csv
  parser: none
  augment: none
  noise: none
  kernel: tree
  objective: supervised
  model: transformer_small
  dataset: cogs_variable_free
  optimizer: polynomial
  trainer: auto
unused:
- kernel
