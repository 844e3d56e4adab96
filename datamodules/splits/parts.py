"""The atoms and compounds of an example."""

from collections.abc import Hashable, Iterator
from itertools import pairwise

from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import TreeFormat, target_tree


def atoms(example: Example) -> Iterator[Hashable]:
    """The words of each side."""
    yield from ((0, word) for word in example.source)
    yield from ((1, word) for word in example.target)


def compounds(example: Example, trees: TreeFormat | None) -> Iterator[Hashable]:
    """Small pieces of the target's tree, or with no tree, the 2-grams and 3-grams of both sides.

    The pieces are a node with one child, with two neighbouring children, and with a child and its child.
    """
    if trees is None:
        for side, words in enumerate([example.source, example.target]):
            yield from ((side, words[i : i + n]) for n in (2, 3) for i in range(len(words) - n + 1))
        return
    for node in target_tree(example, trees).nodes():
        yield from ((node.label, child.label) for child in node.children)
        yield from ((node.label, left.label, right.label) for left, right in pairwise(node.children))
        yield from ((node.label, (child.label, below.label)) for child in node.children for below in child.children)
