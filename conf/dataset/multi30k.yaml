# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.translation.Multi30k
  name: multi30k
  source: de
  tokens: bpe
  bpe_size: 4000
evaluation:
  metrics: [tokenised_bleu, bleu, chrf]
search:
  length_base: 10
  length_ratio: 2.0
