# Needs the `tensorboard` extra.
name: tensorboard
