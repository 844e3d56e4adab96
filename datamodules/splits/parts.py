"""The atoms and compounds of an example."""

from collections.abc import Hashable, Iterator
from itertools import pairwise

from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import TreeFormat, target_tree


def atoms(example: Example) -> Iterator[Hashable]:
    """The words, each with its side: 0 for the source and 1 for the target."""
    yield from ((0, word) for word in example.source)
    yield from ((1, word) for word in example.target)


def compounds(example: Example, trees: TreeFormat | None) -> Iterator[Hashable]:
    """Small pieces of the target's tree, or with no tree, the 2-grams and 3-grams of both sides.

    The pieces are a node with one child, with two neighbouring children, and with a child and its child.
    """
    if trees is None:
        for side, words in enumerate([example.source, example.target]):
            for length in 2, 3:
                for start in range(len(words) - length + 1):
                    yield side, words[start : start + length]
        return
    for node in target_tree(example, trees).nodes():
        for child in node.children:
            yield node.label, child.label
        for left, right in pairwise(node.children):
            yield node.label, left.label, right.label
        for child in node.children:
            for grandchild in child.children:
                yield node.label, (child.label, grandchild.label)
