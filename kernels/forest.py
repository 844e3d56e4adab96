"""Trees as arrays, for compiled loops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metacomp.core.trees import Tree
from metacomp.kernels.base import number_words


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
