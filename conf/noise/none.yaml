_target_: metacomp.datamodules.batching.noise.Noise
