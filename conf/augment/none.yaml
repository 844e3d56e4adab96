_target_: metacomp.datamodules.geca.Augmentation
