seed: 5
dataset:
  trees: null
  tokens: words
  bpe_size: 10000
  _target_: metacomp.datamodules.files.Files
  name: files
  train: train.tsv
  dev: dev.tsv
  test: test.tsv
  sets: {}
  database: null
  format: null
  source: null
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
  lr: 0.05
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
  max_steps: 40
  max_epochs: null
  accelerator: cpu
  devices: 1
  num_nodes: 1
  precision: float32
  threads: null
  log_every: 20
  save_every: 100
batch:
  size: 6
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
model:
  _target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
  hidden: 8
  layers: 1
  heads: 4
  feed_forward: 8
  dropout: 0.1
  embedding: 8
  copy: false
  tie_output: false
  scale_embeddings: false
  encoder:
    _target_: metacomp.lightning_modules.models.transformer.TransformerEncoder
    hidden: 8
    layers: 1
    heads: 4
    feed_forward: 8
    dropout: 0.1
    inner_dropout: 0.1
    positions: true
  decoder:
    _target_: metacomp.lightning_modules.models.lstm.LstmDecoder
    embedding: 8
    hidden: 8
    attention: 4
    dropout: 0.1
objective:
  _target_: metacomp.lightning_modules.objectives.Maml
  inner_lr: 0.001
  gradient: exact
  difference_step: 0.01
noise:
  _target_: metacomp.datamodules.noise.SeqMix
  alpha: 0.5
  hard: false
  partners: shuffle
  length_bound: 5
  repeat_short: false
augment:
  _target_: metacomp.datamodules.geca.Geca
  size: 1
  count: 2
  max_length: null
  max_frequency: null
  variants: 2
  limit: 1000
  share: 0.3
  seed: 0
logger:
  name: csv
choices:
  experiment: null
  logger: csv
  augment: geca
  noise: seqmix
  kernel: levenshtein
  objective: maml
  model: hybrid_small
  dataset: files
  optimizer: polynomial
  trainer: cpu
study:
  name: study
  method: Lev-MAML
  phase: test
