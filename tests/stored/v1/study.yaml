overrides: [dataset=files, dataset.train=train.tsv, dataset.dev=dev.tsv, dataset.test=test.tsv, trainer=cpu,
            model=hybrid_small, model.hidden=8, model.layers=1, model.feed_forward=8, model.decoder.attention=4,
            batch.size=6, optimizer.lr=0.05, trainer.max_steps=40, augment=geca, noise=seqmix]
test_seeds: [5]
methods:
  Lev-MAML: {}
