defaults: [scan_simple, _self_]
name: scan_mcd1
split: mcd1
