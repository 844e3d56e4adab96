"""The tree kernel: the cosine of the counts of connected, ordered partial trees, with no decay."""

from collections.abc import Sequence

import numpy as np

from metacomp.core.compiled import compiled
from metacomp.core.trees import Tree
from metacomp.kernels.base import Kernel, Scorer
from metacomp.kernels.features import Occurrences, affordable, cosine_scorer
from metacomp.kernels.forest import Forest

FEATURES_EACH = 2_000
FEATURES_IN_ALL = 2_000_000


class PartialTreeKernel(Kernel):
    reads = "tree"
    unrelated = 0.0

    def scorer(self, items: Sequence[Tree]) -> Scorer:
        forest = Forest.of(items)
        listed = affordable(_count(forest), FEATURES_EACH, FEATURES_IN_ALL + 20 * len(items))
        return cosine_scorer(_partial_trees(items, listed), listed, lambda left, right: _products(forest, left, right))


def _partial_trees(trees: Sequence[Tree], listed: np.ndarray) -> Occurrences:
    # A partial tree is a label, or a partial tree with one more child on the right.
    ids: dict[str | tuple[int, int], int] = {}
    features: list[int] = []

    def rooted_at(node: Tree) -> list[int]:
        parts = [ids.setdefault(node.label, len(ids))]
        for child in node.children:
            below = rooted_at(child)
            parts += [ids.setdefault((part, branch), len(ids)) for part in parts for branch in below]
        features.extend(parts)
        return parts

    rows, ends = np.flatnonzero(listed), [0]
    for row in rows.tolist():
        rooted_at(trees[row])
        ends.append(len(features))
    return Occurrences(np.repeat(rows, np.diff(ends)), np.array(features, np.int64))


@compiled
def _count(forest: Forest) -> np.ndarray:
    """How many partial trees each tree has."""
    _, sizes, offsets = forest
    rooted = np.ones(len(sizes))
    for node in range(len(sizes)):
        child = node - 1
        while child > node - sizes[node]:
            rooted[node] *= 1 + rooted[child]
            child -= sizes[child]
    return np.array([rooted[offsets[i] : offsets[i + 1]].sum() for i in range(len(offsets) - 1)])


@compiled
def _products(forest: Forest, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    labels, sizes, offsets = forest
    largest = np.diff(offsets).max()
    common = np.empty((largest, largest))  # Pairs of equal partial trees rooted at two nodes of one label.
    ending = np.empty(largest)  # Of those, the ones whose latest child on the right-hand side is this node.
    products = np.zeros(len(left))
    for pair in range(len(left)):
        a0, b0 = offsets[left[pair]], offsets[right[pair]]
        for a in range(a0, offsets[left[pair] + 1]):
            for b in range(b0, offsets[right[pair] + 1]):
                if labels[a] != labels[b]:
                    continue
                ending[b - b0 - sizes[b] + 1 : b - b0] = 0
                total = 1.0
                i = a - 1
                while i > a - sizes[a]:
                    before = 1.0
                    j = b - 1
                    while j > b - sizes[b]:
                        grown = before * common[i - a0, j - b0] if labels[i] == labels[j] else 0.0
                        before += ending[j - b0]
                        ending[j - b0] += grown
                        total += grown
                        j -= sizes[j]
                    i -= sizes[i]
                common[a - a0, b - b0] = total
                products[pair] += total
    return products
