"""Carrying a run out: prepare, fit and score, in a run folder."""
