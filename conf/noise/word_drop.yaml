_target_: metacomp.datamodules.noise.WordDrop
rate: 0.1
