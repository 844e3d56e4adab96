# Whether MAML or Joint adds anything to the anchored network, at the examples of its recipe.
name: anchored_geoquery
experiment: anchored
overrides: [dataset=geoquery_funql, dataset.split=csl_tmcd_1]
budget: {examples: 32000}
tuning_seeds: [0]
test_seeds: [10, 11, 12]
methods:
  Supervised:
    overrides: [objective=supervised]
  Joint:
    overrides: [objective=joint, kernel=levenshtein]
  Lev-MAML:
    overrides: [objective=maml, kernel=levenshtein]
    grid:
      objective.inner_lr: [1e-3, 1e-2]
