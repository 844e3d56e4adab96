seed: 0
dataset:
  trees: null
  tokens: words
  bpe_size: 10000
  via: null
  _target_: metacomp.datamodules.datasets.files.Files
  name: files
  train: count.tsv
  dev: count.tsv
  test: null
  sets: {}
  database: null
  format: null
  source: null
  source_tokens: null
  target: null
  case: null
  header: false
  delimiter: null
  quoted: null
kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 10
  temperature: 4.0
  neighbour_share: 0.5
  tie_seed: null
  filler: true
  similarity:
    _target_: metacomp.kernels.subsequence.StringKernel
    max_length: 4
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.02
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
  max_steps: 4
  max_epochs: null
  max_examples: null
  max_passes: null
  patience: null
  start_from: null
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: float32
  threads: null
  deterministic: true
  jobs_per_gpu: 1
  log_every: 20
  save_every: 2
batch:
  size: 16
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
  _target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
  hidden: 4
  embedding: 4
  layers: 1
  dropout: 0.1
  copy: false
  tie_output: false
  scale_embeddings: false
  encoder:
    _target_: metacomp.lightning_modules.models.lstm.LstmEncoder
    embedding: 4
    hidden: 4
    layers: 1
    dropout: 0.1
  decoder:
    _target_: metacomp.lightning_modules.models.lstm.LstmDecoder
    embedding: 4
    hidden: 4
    attention: 50
    dropout: 0.1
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
  kernel: string
  objective: maml
  model: lstm_small
  dataset: files
  optimizer: polynomial
  trainer: cpu
unused: []
