name: wandb
project: metacomp
entity: null
mode: null  # online or offline; by default as WANDB_MODE or `wandb offline` say
id_suffix: ""  # set it, to log a run again that was deleted on the server
