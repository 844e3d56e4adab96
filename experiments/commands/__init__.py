"""One module for each command. Its docstring is the help text, and `run` carries it out."""
