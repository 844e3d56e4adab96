# A follow-up to mcd1_small.yaml, so its test seeds are new.
experiment: scan_mcd1_small
overrides: [objective=supervised]
tuning_seeds: [0, 1]
test_seeds: [10, 11, 12]
methods:
  Supervised:
    overrides: [augment=none]
  GECA:
    overrides: [augment=geca]
    grid:
      augment.size: [2, 1]
