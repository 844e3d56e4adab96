seed: 5
dataset:
  trees: null
  tokens: bpe
  bpe_size: 4000
  via: null
  _target_: metacomp.datamodules.datasets.translation.Multi30k
  name: multi30k
  source: de
kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 1000
  temperature: 4.0
  neighbour_share: 0.5
  tie_seed: null
  filler: true
  similarity:
    _target_: metacomp.kernels.levenshtein.LevenshteinKernel
optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 0.003
  betas:
  - 0.9
  - 0.98
  weight_decay: 0.0
  clip_norm: 1.0
  warmup_steps: 300
  min_lr: 1.0e-05
  power: 1.0
  plateau_factor: 0.5
  plateau_patience: 10
  schedule: polynomial
trainer:
  max_steps: null
  max_epochs: 6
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
  log_every: 20
  save_every: 100
batch:
  size: 128
  tokens: 1024
  accumulate: 1
loss:
  label_smoothing: 0.1
  per: token
search:
  beam: 5
  length_penalty: 1.0
  length_base: 10
  length_ratio: 2.0
  batch_tokens: 6000
evaluation:
  sets: null
  metrics:
  - tokenised_bleu
  - bleu
  - chrf
  monitor: dev
  every_steps: null
  every_epochs: 1
  checkpoint: best
  average: 5
metric:
  tokenised_bleu:
    _target_: metacomp.experiments.scoring.metrics.TokenisedBleu
  bleu:
    _target_: metacomp.experiments.scoring.metrics.Bleu
    tokenizer: 13a
  chrf:
    _target_: metacomp.experiments.scoring.metrics.Chrf
model:
  _target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
  hidden: 128
  layers: 2
  heads: 4
  feed_forward: 384
  dropout: 0.1
  copy: false
  tie_output: true
  scale_embeddings: true
  encoder:
    _target_: metacomp.lightning_modules.models.transformer.TransformerEncoder
    hidden: 128
    layers: 2
    heads: 4
    feed_forward: 384
    dropout: 0.1
    inner_dropout: 0.0
    positions: true
  decoder:
    _target_: metacomp.lightning_modules.models.transformer.TransformerDecoder
    hidden: 128
    layers: 2
    heads: 4
    feed_forward: 384
    dropout: 0.1
    inner_dropout: 0.0
    positions: true
objective:
  _target_: metacomp.lightning_modules.objectives.Supervised
noise:
  _target_: metacomp.datamodules.batching.noise.SeqMix
  alpha: 0.1
  hard: false
  partners: length
  length_bound: 5
  repeat_short: false
augment:
  _target_: metacomp.datamodules.augment.base.Augmenter
parser:
  _target_: null
logger:
  name: csv
left_unset:
- tie_seed
- filler
choices:
  experiment: multi30k_small
  logger: csv
  parser: none
  augment: none
  noise: seqmix
  kernel: levenshtein
  objective: supervised
  model: transformer_iwslt
  dataset: multi30k
  optimizer: polynomial
  trainer: auto
unused:
- kernel
study:
  name: multi30k
  method: SeqMix
  phase: test
