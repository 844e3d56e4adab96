# The Transformer of Conklin et al. 2021, with every detail of the authors' code.
defaults: [transformer, _self_]
output_bias: true
encoder:
  _target_: metacomp.lightning_modules.models.paper_transformer.PaperTransformerEncoder
decoder:
  _target_: metacomp.lightning_modules.models.paper_transformer.PaperTransformerDecoder
