# The induced grammar answers where it is this sure, and the model elsewhere.
_target_: metacomp.lightning_modules.decoding.grammar.GrammarParser
least_confidence: 0.7
