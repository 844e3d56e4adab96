"""From the words of a command to a run's checked settings and its identity."""
