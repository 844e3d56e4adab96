seed: 0
dataset:
  trees: null
  tokens: words
  bpe_size: 10000
  via: null
  _target_: metacomp.datamodules.datasets.files.Files
  name: files
  train: train.tsv
  dev: dev.tsv
  test: test.tsv
  sets: {}
  database: null
  format: null
  source: null
  source_tokens: null
  target: null
  case: null
  header: null
  delimiter: null
  quoted: null
kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 1000
  temperature: 4.0
  neighbour_share: 0.5
  tie_seed: 0
  filler: false
  similarity:
    _target_: metacomp.kernels.levenshtein.LevenshteinKernel
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.01
  betas:
  - 0.9
  - 0.999
  weight_decay: 0.1
  clip_norm: 5.0
  warmup_steps: 20
  min_lr: 1.0e-05
  power: 1.0
  plateau_factor: 0.5
  plateau_patience: 10
  schedule: polynomial
trainer:
  max_steps: 300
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
  deterministic: true
  jobs_per_gpu: 1
  callbacks: {}
  log_every: 20
  save_every: 100
batch:
  size: 8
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
  constraint: null
evaluation:
  sets: null
  metrics:
  - exact_match
  monitor: null
  every_steps: null
  every_epochs: null
  checkpoint: last
  average: 5
metric:
  exact_match:
    _target_: metacomp.experiments.scoring.metrics.ExactMatch
model:
  _target_: metacomp.lightning_modules.models.anchored.network.Anchored
  hidden: 16
  inner: 4
  dropout: 0.1
  hiding: 0.3
objective:
  _target_: metacomp.lightning_modules.objectives.Supervised
noise:
  _target_: metacomp.datamodules.batching.noise.Noise
augment:
  _target_: metacomp.datamodules.augment.base.Augmenter
sampler:
  _target_: metacomp.datamodules.batching.sampler.Sampler
parser:
  _target_: metacomp.lightning_modules.decoding.grammar.GrammarParser
  least_confidence: 0.7
logger:
  name: csv
left_unset:
- tie_seed
- filler
choices:
  experiment: anchored
  logger: csv
  parser: grammar
  sampler: none
  augment: none
  noise: none
  kernel: levenshtein
  objective: supervised
  model: anchored
  dataset: files
  optimizer: polynomial
  trainer: auto
  via: none
  constraint: none
unused:
- kernel
