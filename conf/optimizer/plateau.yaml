schedule: plateau
betas: [0.9, 0.98]
