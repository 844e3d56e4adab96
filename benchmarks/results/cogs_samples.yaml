# The recipe was chosen on Gen Dev, with seed 0.
experiment: cogs_samples
test_seeds: [5, 6, 7]
methods:
  Supervised:
    overrides: [augment=none]
  Samples:
    overrides: [augment=grammar]
