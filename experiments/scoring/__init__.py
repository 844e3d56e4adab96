"""Metrics: predictions in, scores out."""
