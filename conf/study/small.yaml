# The whole protocol in minutes on two cores. The runs are far too short to say which method is best.
experiment: scan_mcd1_small
overrides: [model.layers=1, optimizer.lr=1e-2, optimizer.clip_norm=5, trainer.max_steps=250]
tuning_seeds: [0]
test_seeds: [5, 6, 7]
methods:
  Supervised:
    overrides: [objective=supervised]
  SeqMix:
    overrides: [objective=supervised, noise=seqmix, noise.alpha=0.1]
  Lev-MAML:
    overrides: [objective=maml, kernel=levenshtein]
    grid:
      objective.inner_lr: [1e-3, 1e-2]
