_target_: metacomp.lightning_modules.objectives.Maml
inner_lr: 1e-3
gradient: exact  # or finite_difference, first_order
difference_step: 1e-2
