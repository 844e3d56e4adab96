"""Plain ``nn.Module``s and search."""
