# The translation model of Guo, Kim & Rush 2020, for IWSLT'14.
defaults: [transformer, _self_]
hidden: 512
layers: 6
dropout: 0.3
tie_output: true
scale_embeddings: true
encoder:
  inner_dropout: 0.0
decoder:
  inner_dropout: 0.0
  positions: true
