defaults: [recogs, _self_]
name: slog
cogs_cases: false
