# The COGS table of Conklin et al. 2021, with the joint control. Sized for GPUs.
experiment: cogs_transformer
select_on: gen_dev
tuning_seeds: [0, 1, 2, 3, 4]
test_seeds: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
methods:
  Supervised:
    overrides: [objective=supervised]
  Joint:
    overrides: [objective=joint, kernel=tree]
  Uni-MAML:
    overrides: [objective=maml, kernel=uniform]
    grid:
      objective.inner_lr: [1e-4, 1e-3, 1e-2]
  Lev-MAML:
    overrides: [objective=maml, kernel=levenshtein]
    grid:
      objective.inner_lr: [1e-4, 1e-3, 1e-2]
      kernel.temperature: [0.25, 1, 4]
  Str-MAML:
    overrides: [objective=maml, kernel=string]
    grid:
      objective.inner_lr: [1e-4, 1e-3, 1e-2]
      kernel.temperature: [0.25, 1, 4]
  Tree-MAML:
    overrides: [objective=maml, kernel=tree]
    grid:
      objective.inner_lr: [1e-4, 1e-3, 1e-2]
      kernel.temperature: [0.25, 1, 4]
