_target_: metacomp.datamodules.batching.noise.SeqMix
alpha: ${oc.select:preset.seqmix.alpha,0.5}
hard: false
partners: ${oc.select:preset.seqmix.partners,shuffle}  # or length, kernel
length_bound: 5
repeat_short: ${oc.select:preset.seqmix.repeat_short,false}
