# What noise=[a,b] chooses. Each of them becomes one of the parts, and they apply in that order.
_target_: metacomp.datamodules.batching.noise.CombinedNoise
parts: {}
