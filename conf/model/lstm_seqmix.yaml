# The LSTM of Guo, Kim & Rush 2020.
defaults: [lstm, _self_]
embedding: 64
hidden: 512
layers: 1
dropout: 0.5
