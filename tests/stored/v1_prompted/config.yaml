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
  test: null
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
    _target_: metacomp.kernels.bm25.Bm25Kernel
    k1: 1.2
    b: 0.75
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
  deterministic: true
  jobs_per_gpu: 1
  callbacks: {}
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
  constraint: null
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
  _target_: metacomp.lightning_modules.prompting.prompted.Prompted
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  address: null
  revision: null
  shots: 4
  similarity:
    _target_: metacomp.kernels.bm25.Bm25Kernel
    k1: 1.2
    b: 0.75
  cover: false
  instruction: Translate each input. Give only its output.
  template: 'Input: {source}

    Output: {target}'
  context: null
  longest_reply: null
  at_once: 8
objective:
  _target_: metacomp.lightning_modules.objectives.Maml
  inner_lr: 0.001
  gradient: exact
  difference_step: 0.01
noise:
  _target_: metacomp.datamodules.batching.noise.Noise
augment:
  _target_: metacomp.datamodules.augment.base.Augmenter
sampler:
  _target_: metacomp.datamodules.batching.sampler.Sampler
parser:
  _target_: null
logger:
  name: csv
left_unset:
- tie_seed
- filler
choices:
  experiment: null
  logger: csv
  parser: none
  sampler: none
  augment: none
  noise: none
  kernel: bm25
  objective: maml
  model: prompted
  dataset: files
  optimizer: polynomial
  trainer: auto
  via: none
  constraint: none
unused:
- objective
- noise
- sampler
- optimizer
- trainer
- batch
- loss
- evaluation.monitor
- evaluation.every_steps
- evaluation.every_epochs
- evaluation.checkpoint
- evaluation.average
