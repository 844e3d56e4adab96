_target_: metacomp.datamodules.batching.noise.SwitchOut
tau: 0.8
