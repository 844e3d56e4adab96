# docs/runs.md describes these settings. Later entries of this list override earlier ones.
defaults:
  - _self_
  - trainer: auto
  - optimizer: polynomial
  - dataset: scan_mcd1
  - model: lstm
  - objective: maml
  - kernel: levenshtein
  - noise: none
  - augment: none
  - sampler: none
  - parser: none
  - logger: csv
  - experiment: null

seed: 0
output_dir: null  # runs/<a name made from the settings>
data_dir: ${oc.env:METACOMP_DATA,null}
cache_dir: null  # METACOMP_CACHE, or the user's cache folder
accept_changed_code: false  # true continues with a run or study although your own modules were edited

dataset:
  trees: null
  tokens: words  # or text, characters, bpe
  bpe_size: 10000
  via: null  # the name of a file in via/, such as variable_free or grouped_sparql

kernel:
  _target_: metacomp.kernels.partners.Partners
  top_k: 1000
  temperature: 4.0
  neighbour_share: 0.5
  tie_seed: ${new_defaults.tie_seed}
  filler: ${new_defaults.filler}

# A stored run or study that began before these were the defaults keeps its own values, unless you set the key.
new_defaults:
  tie_seed: 0  # null: of equal scores, the first lines of the training file win
  filler: false  # true: examples that share nothing may be neighbours

optimizer:
  _target_: metacomp.lightning_modules.optimisation.Adam
  lr: 1e-3
  betas: [0.9, 0.999]
  weight_decay: 0.0
  clip_norm: null
  warmup_steps: 0
  min_lr: 1e-5
  power: 0.5
  plateau_factor: 0.5
  plateau_patience: 10

trainer:
  max_steps: null  # 1,000 if max_epochs is not set either
  max_epochs: null
  max_examples: null  # partners and new examples count
  max_passes: null  # forward passes of one example
  patience: null  # stop after this many dev scores in a row that are no better than the best
  start_from: null  # another run's folder, for its weights
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: float32  # or bfloat16; or tf32, which only a GPU has
  threads: null
  deterministic: true  # false lets a GPU use faster kernels, whose results vary in the last bits
  jobs_per_gpu: 1  # for the joblib and submitit_local launchers
  callbacks: {}  # Lightning callbacks by name, each with its _target_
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
  constraint: null  # brackets, a .lark file, or the name of your own file in constraint/

evaluation:
  sets: null  # all of them
  metrics: [exact_match]
  monitor: dev
  every_steps: null  # ten times in a run, if every_epochs is not set either
  every_epochs: null
  checkpoint: best
  average: 5

# Settings of the metrics in evaluation.metrics, as in metric.bleu.tokenizer=zh. The rest come from metric/NAME.yaml.
metric: {}

# Settings that a dataset or experiment suggests for a noise or an augmenter. They apply only if that one is chosen.
preset: {}
