# The SCAN comparison of Guo, Kim & Rush 2020, but with settings chosen on dev, not on test.
experiment: [scan_jump_seqmix, scan_around_right_seqmix, scan_turn_left_seqmix]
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
    grid:
      noise.alpha: [0.1, 0.5, 1.0]
  SeqMix:
    overrides: [noise=seqmix]
    grid:
      noise.alpha: [0.1, 0.5, 1.0]
  GECA:
    overrides: [noise=none, augment=geca, trainer.max_epochs=150]
  GECA + SeqMix:
    overrides: [noise=seqmix, augment=geca, trainer.max_epochs=150, noise.alpha=1.0, noise.repeat_short=false]
