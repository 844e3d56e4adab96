defaults: [scan_simple, _self_]
name: scan_mcd3
split: mcd3
