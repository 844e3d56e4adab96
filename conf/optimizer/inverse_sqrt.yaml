schedule: inverse_sqrt
lr: 5e-4
betas: [0.9, 0.98]
warmup_steps: 4000
min_lr: 1e-9
