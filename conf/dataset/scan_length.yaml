defaults: [scan_simple, _self_]
name: scan_length
split: length
