"""Batches in, gradients and predictions out."""
