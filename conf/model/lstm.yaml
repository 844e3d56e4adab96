# The LSTM of Conklin et al. 2021, with an ordinary decoder. lstm_paper has the authors' own.
_target_: metacomp.lightning_modules.models.seq2seq.Seq2Seq
hidden: 256
embedding: ${.hidden}
layers: 2
dropout: 0.1
copy: false
tie_output: false
scale_embeddings: false
encoder:
  _target_: metacomp.lightning_modules.models.lstm.LstmEncoder
  embedding: ${..embedding}
  hidden: ${..hidden}
  layers: ${..layers}
  dropout: ${..dropout}
decoder:
  _target_: metacomp.lightning_modules.models.lstm.LstmDecoder
  embedding: ${..embedding}
  hidden: ${..hidden}
  attention: 50
  dropout: ${..dropout}
