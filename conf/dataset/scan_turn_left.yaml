defaults: [scan_simple, _self_]
name: scan_turn_left
split: turn_left
