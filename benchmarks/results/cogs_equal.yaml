# Variable-free COGS at equal examples. The second method shows whether the baseline has stopped improving.
experiment: cogs_small
overrides: [trainer.max_steps=null, trainer.max_examples=1024000, evaluation.every_steps=4000]
select_on: gen_dev
tuning_seeds: [0, 1]
test_seeds: [5, 6, 7, 8, 9]
methods:
  Supervised:
    overrides: [objective=supervised]
  Supervised, half the examples:
    overrides: [objective=supervised, trainer.max_examples=512000]
  Joint:
    overrides: [objective=joint, kernel=uniform]
  Uni-MAML:
    overrides: [objective=maml, kernel=uniform]
    grid:
      objective.inner_lr: [1e-3, 1e-2, 5e-2]
  Tree-MAML:
    overrides: [objective=maml, kernel=tree, kernel.filler=false, kernel.tie_seed=0]
    grid:
      objective.inner_lr: [1e-3, 1e-2, 5e-2]
