# Their relative universal Transformer, which has one layer's weights at every depth, at their size for SCAN.
defaults: [transformer_relative, _self_]
hidden: 128
feed_forward: 256
heads: 8
layers: 3
shared_layers: true
