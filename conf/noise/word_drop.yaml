_target_: metacomp.datamodules.batching.noise.WordDrop
rate: 0.1
