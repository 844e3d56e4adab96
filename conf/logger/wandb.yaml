name: wandb
project: metacomp
entity: null
mode: online  # or offline
