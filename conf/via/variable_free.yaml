# For COGS.
_target_: metacomp.datamodules.targets.variable_free.VariableFree
