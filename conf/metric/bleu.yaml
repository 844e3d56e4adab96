_target_: metacomp.experiments.scoring.metrics.Bleu
tokenizer: 13a  # or intl, zh, char, none, ja-mecab, ko-mecab
