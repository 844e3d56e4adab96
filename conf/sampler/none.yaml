# Shuffled epochs.
_target_: metacomp.datamodules.batching.sampler.Sampler
