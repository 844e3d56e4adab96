_target_: metacomp.datamodules.augment.geca.Augmentation
