defaults: [transformer_iwslt, _self_]
heads: 8
feed_forward: 2048
dropout: 0.1
