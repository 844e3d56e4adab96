_target_: metacomp.datamodules.noise.SwitchOut
tau: 0.8
