# The Transformer of Conklin et al. 2021. It has no positions on the target. transformer_paper has the authors' other details.
_target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
hidden: 256
layers: 2
heads: 4
feed_forward: 1024
dropout: 0.1
copy: false
tie_output: false
scale_embeddings: false
encoder:
  _target_: metacomp.lightning_modules.models.transformer.TransformerEncoder
  hidden: ${..hidden}
  layers: ${..layers}
  heads: ${..heads}
  feed_forward: ${..feed_forward}
  dropout: ${..dropout}
  inner_dropout: ${..dropout}
  positions: true
decoder:
  _target_: metacomp.lightning_modules.models.transformer.TransformerDecoder
  hidden: ${..hidden}
  layers: ${..layers}
  heads: ${..heads}
  feed_forward: ${..feed_forward}
  dropout: ${..dropout}
  inner_dropout: ${..dropout}
  positions: false
