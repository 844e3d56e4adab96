"""Ordered, labelled trees, and their array form for compiled loops."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from metacomp.kernels.base import number_words


class Tree(NamedTuple):
    label: str
    children: tuple["Tree", ...] = ()

    def __str__(self) -> str:
        return f"{self.label}({', '.join(map(str, self.children))})" if self.children else self.label

    def nodes(self) -> Iterator["Tree"]:
        """Every subtree, children before their parent."""
        for child in self.children:
            yield from child.nodes()
        yield self


class Forest(NamedTuple):
    """Trees end to end, each in post-order. A node's last child is just before it, and `sizes` steps to the others."""

    labels: np.ndarray
    sizes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Forest":
        sizes: list[int] = []

        def measure(tree: Tree) -> int:
            sizes.append(1 + sum(map(measure, tree.children)))
            return sizes[-1]

        for tree in trees:
            measure(tree)
        labels, offsets = number_words([[node.label for node in tree.nodes()] for tree in trees])
        return cls(labels, np.array(sizes, np.int64), offsets)
