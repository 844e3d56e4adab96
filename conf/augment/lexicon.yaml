_target_: metacomp.datamodules.augment.lexicon_swap.LexiconSwap
count: null  # two for each distinct training pair
share: 0.5
seed: 0
