# The relative Transformer of Csordás, Irie & Schmidhuber 2021, at their size for COGS.
defaults: [transformer, _self_]
hidden: 512
feed_forward: 512
tie_output: true
xavier_embeddings: true
shared_layers: false
encoder:
  positions: false
  relative: true
  post_norm: true
  shared_layers: ${..shared_layers}
decoder:
  positions: false
  relative: true
  post_norm: true
  shared_layers: ${..shared_layers}
