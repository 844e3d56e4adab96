# For model=lstm_paper. In the authors' code the inner step does not reach the decoder's cell.
defaults: [maml, _self_]
not_adapted: [decoder.cell]
