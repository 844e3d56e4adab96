# Does the paper's Transformer reach its published 58.6 ± 3.7 on COGS gen, with variables?
experiment: cogs_transformer
test_seeds: [5, 6]
methods:
  Supervised:
    overrides: [objective=supervised]
