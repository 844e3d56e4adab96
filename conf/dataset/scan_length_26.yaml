defaults: [scan_simple, _self_]
name: scan_length_26
split: length_26
