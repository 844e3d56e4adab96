defaults: [scan_simple, _self_]
name: scan_mcd2
split: mcd2
