# With the limit that the original GECA has on SCAN.
defaults: [geca, _self_]
max_length: 38
