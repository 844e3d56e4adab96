"""A language model that is shown training examples, and is not trained."""
