_target_: metacomp.experiments.scoring.structure.UnorderedMatch
trees: null  # dataset.trees
