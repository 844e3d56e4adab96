"""The atoms and compounds of an example."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from metacomp.core.trees import Tree
from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import TreeFormat, target_tree

Compound = tuple[str, str] | tuple[str, str, str] | tuple[str, tuple[str, str]]
"""A node with a child, with two neighbouring children, or with a child and its child."""


@dataclass(frozen=True, slots=True)
class CutExample(Example):
    """An example whose atoms are smaller than its words."""

    source_tokens: Words = ()
    target_tokens: Words = ()


def tokens(example: Example, side: str) -> Words:
    return getattr(example, f"{side}_tokens" if isinstance(example, CutExample) else side)


def atoms(example: Example) -> Iterator[Hashable]:
    """The tokens, each with its side."""
    for side in "source", "target":
        yield from ((side, token) for token in tokens(example, side))


def compounds(example: Example, trees: TreeFormat | None) -> Iterator[Hashable]:
    """Small pieces of the target's tree, or with no tree, the 2-grams and 3-grams of both sides.

    The pieces are a node with one child, with two neighbouring children, and with a child and its child.
    """
    if trees is None:
        for side in "source", "target":
            words = tokens(example, side)
            for length in 2, 3:
                for start in range(len(words) - length + 1):
                    yield side, words[start : start + length]
        return
    yield from tree_compounds(target_tree(example, trees))


def tree_compounds(tree: Tree) -> Iterator[Compound]:
    for node in tree.nodes():
        for child in node.children:
            yield node.label, child.label
        for left, right in pairwise(node.children):
            yield node.label, left.label, right.label
        for child in node.children:
            for grandchild in child.children:
                yield node.label, (child.label, grandchild.label)
