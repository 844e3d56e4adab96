"""Minus the Zhang-Shasha edit distance between target trees, at unit costs."""

from collections.abc import Sequence

import numpy as np

from metacomp.core.compiled import compiled
from metacomp.core.trees import Tree
from metacomp.kernels.base import Kernel, Scorer
from metacomp.kernels.forest import Forest


class TreeEditKernel(Kernel):
    reads = "tree"
    unrelated = -np.inf

    def scorer(self, items: Sequence[Tree]) -> Scorer:
        forest, alone = Forest.of(items), np.arange(len(items))
        return lambda rows: _nearest(forest, rows, np.full(len(rows), -1), alone, len(items), False)

    def top_scorer(self, items: Sequence[Tree], groups: np.ndarray, k: int) -> Scorer:
        forest = Forest.of(items)
        return lambda rows: _nearest(forest, rows, groups[rows], groups, k, False)

    def tie_scorer(self, items: Sequence[Tree], groups: np.ndarray, k: int) -> Scorer:
        forest = Forest.of(items)
        return lambda rows: _nearest(forest, rows, groups[rows], groups, k, True)


@compiled
def _nearest(
    forest: Forest, rows: np.ndarray, barred: np.ndarray, groups: np.ndarray, k: int, all_ties: bool
) -> np.ndarray:
    """Widen the radius until k trees lie within it, measuring only the trees whose lower bound does."""
    labels, sizes, offsets = forest
    largest = np.diff(offsets).max()
    trees, forests = np.empty((largest, largest), np.int32), np.empty((largest + 1, largest + 1), np.int32)
    scores = np.full((len(rows), len(groups)), -np.inf, np.float32)
    for i, row in enumerate(rows):
        a = slice(offsets[row], offsets[row + 1])
        bounds = _lower_bounds(forest, row)
        wanted, radius = min(k, int(np.count_nonzero(groups != barred[i]))), 0
        while wanted > 0:
            for j in range(len(groups)):
                if bounds[j] != radius or groups[j] == barred[i]:
                    continue
                if scores[i, j] == -np.inf:
                    b = slice(offsets[j], offsets[j + 1])
                    bounds[j] = _distance(labels[a], sizes[a], labels[b], sizes[b], trees, forests)
                    scores[i, j] = -bounds[j]
                wanted -= bounds[j] == radius
                if not wanted and not all_ties:
                    break
            radius += 1
    return scores


@compiled
def _lower_bounds(forest: Forest, row: int) -> np.ndarray:
    """Each node of the larger tree costs an edit, unless its label occurs in the other."""
    labels, _, offsets = forest
    known = np.zeros(labels.max() + 1, np.int64)
    known[labels[offsets[row] : offsets[row + 1]]] = 1
    size = offsets[row + 1] - offsets[row]
    bounds = np.empty(len(offsets) - 1, np.int64)
    for j in range(len(bounds)):
        shared = 0
        for node in range(offsets[j], offsets[j + 1]):
            shared += known[labels[node]]
        bounds[j] = max(size, offsets[j + 1] - offsets[j]) - min(size, shared)
    return bounds


@compiled
def _is_key_root(sizes: np.ndarray, node: int) -> bool:
    """Whether the node is the root, or has a sibling to its left."""
    for later in range(node + 1, len(sizes)):
        if later - sizes[later] < node:  # The parent.
            return later - sizes[later] != node - sizes[node]
    return True


@compiled
def _distance(
    a: np.ndarray, a_sizes: np.ndarray, b: np.ndarray, b_sizes: np.ndarray, trees: np.ndarray, forests: np.ndarray
) -> int:
    for p in range(len(a)):
        if not _is_key_root(a_sizes, p):
            continue
        for q in range(len(b)):
            if not _is_key_root(b_sizes, q):
                continue
            # forests[x, y] compares the first x nodes under p with the first y under q.
            for y in range(b_sizes[q] + 1):
                forests[0, y] = y
            for x in range(1, a_sizes[p] + 1):
                forests[x, 0] = x
                i = p - a_sizes[p] + x
                for y in range(1, b_sizes[q] + 1):
                    j = q - b_sizes[q] + y
                    skip = min(forests[x - 1, y], forests[x, y - 1]) + 1
                    if x == a_sizes[i] and y == b_sizes[j]:  # Both are whole trees.
                        forests[x, y] = trees[i, j] = min(skip, forests[x - 1, y - 1] + (a[i] != b[j]))
                    else:
                        forests[x, y] = min(skip, forests[x - a_sizes[i], y - b_sizes[j]] + trees[i, j])
    return trees[len(a) - 1, len(b) - 1]
