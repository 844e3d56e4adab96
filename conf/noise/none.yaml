_target_: metacomp.datamodules.noise.Noise
