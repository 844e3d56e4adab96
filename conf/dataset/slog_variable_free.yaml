defaults: [slog, _self_]
name: slog_variable_free
trees: variable_free
