"""A synchronous grammar, induced from the training pairs alone. docs/grammar.md describes the steps."""
