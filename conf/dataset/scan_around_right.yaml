defaults: [scan_simple, _self_]
name: scan_around_right
split: around_right
