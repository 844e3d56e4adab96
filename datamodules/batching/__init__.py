"""Examples in, batches of ids out."""
