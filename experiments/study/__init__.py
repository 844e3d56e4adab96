"""The seed-split protocol: tune on some seeds, then test on others."""
