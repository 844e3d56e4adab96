"""Packing and the hand-written derivatives. Add to this only what a profile demands."""
