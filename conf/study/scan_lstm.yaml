# The SCAN table of Conklin et al. 2021, with the joint control. Sized for GPUs.
experiment: [scan_mcd1_lstm, scan_mcd2_lstm, scan_mcd3_lstm]
tuning_seeds: [0, 1, 2, 3, 4]
test_seeds: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
methods:
  Supervised:
    overrides: [objective=supervised]
  Joint:
    overrides: [objective=joint, kernel=levenshtein]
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
  GECA:
    overrides: [objective=supervised, augment=geca]
    skip: [scan_mcd2_lstm]  # GECA finds one example there, which would fill 30% of every batch.
  GECA + Lev-MAML:
    overrides: [objective=maml, kernel=levenshtein, augment=geca]
    skip: [scan_mcd2_lstm]
    grid:
      objective.inner_lr: [1e-4, 1e-3, 1e-2]
      kernel.temperature: [0.25, 1, 4]
