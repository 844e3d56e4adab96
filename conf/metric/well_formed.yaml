_target_: metacomp.experiments.scoring.structure.WellFormed
trees: null  # dataset.trees
