defaults: [cogs, _self_]
name: cogs_2020
revision: 2020
