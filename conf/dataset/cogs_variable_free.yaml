# An easier task than COGS as published, with targets a third as long.
defaults: [cogs, _self_]
name: cogs_variable_free
trees: variable_free
variable_free: true
