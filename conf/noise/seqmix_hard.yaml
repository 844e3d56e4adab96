defaults: [seqmix, _self_]
hard: true
