# For CFQ.
_target_: metacomp.datamodules.targets.grouped.GroupedSparql
