# A Transformer encoder and an LSTM decoder.
_target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
hidden: 256
layers: 2
heads: 4
feed_forward: 1024
dropout: 0.1
embedding: ${.hidden}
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
  _target_: metacomp.lightning_modules.models.lstm.LstmDecoder
  embedding: ${..embedding}
  hidden: ${..hidden}
  attention: 50
  dropout: ${..dropout}
