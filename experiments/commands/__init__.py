"""One module for each command. Its docstring is the help text, and `run` carries it out.

A command imports what is slow, such as PyTorch, only after it has read its settings. So help and typos answer at once.
"""
