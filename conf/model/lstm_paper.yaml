# The LSTM of Conklin et al. 2021, with every detail of the authors' code.
defaults: [lstm, _self_]
encoder:
  two_biases: true
decoder:
  _target_: metacomp.lightning_modules.models.paper_decoder.PaperDecoder
