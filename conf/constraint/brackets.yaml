# Balanced brackets, and train's labels.
_target_: metacomp.lightning_modules.constraints.Brackets
