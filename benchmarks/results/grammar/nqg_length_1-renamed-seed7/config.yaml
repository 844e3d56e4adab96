seed: 7
dataset:
  trees: null
  tokens: words
  bpe_size: 10000
  via: null
  _target_: metacomp.datamodules.datasets.files.Files
  name: files
  train: renamed/nqg_length_1/train.tsv
  dev: renamed/nqg_length_1/dev.tsv
  test: renamed/nqg_length_1/test.tsv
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
  similarity:
    _target_: metacomp.kernels.levenshtein.LevenshteinKernel
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.003
  betas:
  - 0.9
  - 0.999
  weight_decay: 0.0
  clip_norm: 5.0
  warmup_steps: 0
  min_lr: 1.0e-05
  power: 1.0
  plateau_factor: 0.5
  plateau_patience: 10
  schedule: polynomial
trainer:
  max_steps: 3000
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
  size: 64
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
  embedding: 96
  layers: 2
  dropout: 0.3
  copy: false
  tie_output: false
  scale_embeddings: false
  encoder:
    _target_: metacomp.lightning_modules.models.lstm.LstmEncoder
    embedding: 96
    hidden: 96
    layers: 2
    dropout: 0.3
  decoder:
    _target_: metacomp.lightning_modules.models.lstm.LstmDecoder
    embedding: 96
    hidden: 96
    attention: 50
    dropout: 0.3
objective:
  _target_: metacomp.lightning_modules.objectives.Supervised
noise:
  _target_: metacomp.datamodules.batching.noise.Noise
augment:
  _target_: metacomp.datamodules.augment.grammar.GrammarSamples
  count: null
  stretch: 3.0
  share: 0.7
  seed: 0
parser:
  _target_: metacomp.lightning_modules.decoding.grammar.GrammarParser
  least_confidence: 0.7
logger:
  name: csv
choices:
  experiment: geoquery_samples
  logger: csv
  parser: grammar
  augment: grammar
  noise: none
  kernel: levenshtein
  objective: supervised
  model: lstm_small
  dataset: files
  optimizer: polynomial
  trainer: auto
unused:
- kernel
