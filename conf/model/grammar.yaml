# A grammar induced from the training pairs. It takes no gradient steps.
_target_: metacomp.lightning_modules.decoding.grammar.GrammarParser
least_confidence: 0.0
