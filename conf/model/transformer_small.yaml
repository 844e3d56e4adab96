defaults: [transformer, _self_]
hidden: 96
feed_forward: 256
decoder:
  positions: true
