# Each target token is anchored to a word of the source. experiment=anchored has its training recipe.
_target_: metacomp.lightning_modules.models.anchored.network.Anchored
hidden: 96
inner: 32
dropout: 0.5
hiding: 0.3  # how often training hides a source word
