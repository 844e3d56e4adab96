"""Making compositional splits, and measuring them."""
