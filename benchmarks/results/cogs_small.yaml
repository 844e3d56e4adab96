# Variable-free targets: an easier task than the paper's. Nothing is tuned.
experiment: cogs_small
overrides: [trainer.max_steps=4000]
test_seeds: [5, 6, 7]
methods:
  Supervised:
    overrides: [objective=supervised]
  Joint:
    overrides: [objective=joint, kernel=uniform]
  Uni-MAML:
    overrides: [objective=maml, kernel=uniform]
  Tree-MAML:
    overrides: [objective=maml, kernel=tree]
