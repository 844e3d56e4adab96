defaults: [hybrid, _self_]
hidden: 96
feed_forward: 256
