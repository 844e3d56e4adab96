# Each target token is anchored to a word of the source. experiment=anchored has its training recipe.
_target_: metacomp.lightning_modules.models.anchored.network.Anchored
hidden: 96
inner: 32
dropout: 0.5
hiding: 0.3  # how often training hides a source word
count_floor: 3e-4  # the least probability that the search gives a count. Raise it to trust the counts less
order_weight: 2.0  # what the search pays for siblings in an order that train reverses
