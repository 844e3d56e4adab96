# What augment=[a,b] chooses. Each of them becomes one of the parts.
_target_: metacomp.datamodules.augment.base.CombinedAugmenter
parts: {}
