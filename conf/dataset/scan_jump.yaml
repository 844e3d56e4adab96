defaults: [scan_simple, _self_]
name: scan_jump
split: jump
