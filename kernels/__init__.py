"""Token sequences or trees in, neighbours out."""
