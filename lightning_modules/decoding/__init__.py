"""Sources in, predictions out."""
