"""Augmenters: new examples, made from the training set."""
