# Are the paper's 20 points on MCD1 there? With the authors' model, inner step and partners.
# Against Supervised, twice the steps show the budget's share of a gain, Joint the partners', and MAML the inner step's.
experiment: scan_mcd1_lstm
overrides: [model=lstm_paper]
tuning_seeds: [0, 1, 2]
test_seeds: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
methods:
  Supervised:
    overrides: [objective=supervised]
  Supervised, twice the steps:
    overrides: [objective=supervised, trainer.max_steps=2000]
  Joint:
    overrides: [objective=joint, kernel=levenshtein]
  Uni-MAML:
    overrides: [objective=maml_paper, kernel=uniform]
    grid:
      objective.inner_lr: [1e-3, 5e-3, 2e-2]
  Lev-MAML:
    overrides: [objective=maml_paper, kernel=levenshtein]
    grid:
      objective.inner_lr: [1e-3, 5e-3, 2e-2]
