# @package _global_
dataset:
  _target_: metacomp.datamodules.datasets.translation.FairseqFolder
  name: iwslt14
  folder: ???  # What fairseq's prepare-iwslt14.sh leaves, such as iwslt14.tokenized.de-en
  source: de
  target: en
  train: train
  dev: valid
  test: test
  tokens: bpe
  bpe_size: 10000
evaluation:
  metrics: [tokenised_bleu, bleu, chrf]
search:
  length_base: 10
  length_ratio: 2.0
