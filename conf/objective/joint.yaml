_target_: metacomp.lightning_modules.objectives.Joint
