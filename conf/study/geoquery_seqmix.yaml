# The GeoQuery comparison of Guo, Kim & Rush 2020.
experiment: [geoquery_question_seqmix, geoquery_query_seqmix]
tuning_seeds: [0, 1, 2]
test_seeds: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
methods:
  Supervised:
    overrides: [noise=none]
  WordDrop:
    overrides: [noise=word_drop]
    grid:
      noise.rate: [0.1, 0.2, 0.3]
  SwitchOut:
    overrides: [noise=switchout]
    grid:
      noise.tau: [0.4, 0.8, 1.2]
  Hard SeqMix:
    overrides: [noise=seqmix_hard]
  SeqMix:
    overrides: [noise=seqmix]
  GECA:
    overrides: [noise=none, augment=geca, model.dropout=0]
  GECA + SeqMix:
    overrides: [noise=seqmix, augment=geca, model.dropout=0]
