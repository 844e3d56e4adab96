"""A config in, a run folder out; run folders in, a report out."""
