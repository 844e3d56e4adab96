defaults: [lstm, _self_]
hidden: 96
