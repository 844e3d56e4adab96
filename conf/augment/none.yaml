_target_: metacomp.datamodules.augment.base.Augmenter
