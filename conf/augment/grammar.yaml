_target_: metacomp.datamodules.augment.grammar.GrammarSamples
count: null  # four for each distinct training pair, and at least 10,000
stretch: 3.0  # the longest sample, over the longest training example
share: 0.7
seed: 0
