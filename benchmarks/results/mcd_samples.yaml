# The recipe was chosen on the dev sets of MCD1 and MCD3, with seed 0.
experiment: [scan_mcd1_samples, scan_mcd2_samples, scan_mcd3_samples]
test_seeds: [5, 6, 7]
methods:
  Supervised:
    overrides: [augment=none]
  Samples:
    overrides: [augment=grammar]
