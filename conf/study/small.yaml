# The whole protocol in minutes on two cores: a small copy model on GeoQuery's logical forms.
experiment: geoquery_small
overrides: [dataset=geoquery_logic_question, trainer.max_steps=150]
tuning_seeds: [0]
test_seeds: [5, 6, 7]
methods:
  Supervised:
    overrides: [objective=supervised]
  SeqMix:
    overrides: [noise=seqmix]
  Tree-MAML:
    overrides: [objective=maml, kernel=tree]
    grid:
      objective.inner_lr: [1e-3, 1e-2]
