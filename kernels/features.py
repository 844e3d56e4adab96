"""Cosine similarity of feature counts, shared by the string and tree kernels.

Listing an item's features is fastest, but their number explodes with its size. So the smaller items are listed, as
far as a budget goes, and each pair with a larger item is left to a dynamic programme that gives the same product.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from metacomp.core.compiled import compiled
from metacomp.core.errors import MetacompError
from metacomp.kernels.base import Scorer

DENSE_SHARE = 1 / 14  # A feature that more of the items have is cheaper in a dense product.
DENSE_LIMIT = 256

Products = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Two lists of item numbers in, the unnormalised kernel of each with its opposite number out."""


class Occurrences(NamedTuple):
    """One entry for each time that an item has a feature."""

    items: np.ndarray
    features: np.ndarray


def affordable(sizes: np.ndarray, each: float, total: float) -> np.ndarray:
    """Mark the items, smallest first, whose features fit the budgets."""
    order = np.argsort(sizes, kind="stable")
    listed = np.empty(len(sizes), bool)
    listed[order] = (sizes[order] <= each) & (np.cumsum(sizes[order]) <= total)
    return listed


def cosine_scorer(occurrences: Occurrences, listed: np.ndarray, products: Products) -> Scorer:
    everyone, unlisted = np.arange(len(listed)), np.flatnonzero(~listed)
    squares = products(everyone, everyone)
    if not np.isfinite(squares).all():
        raise MetacompError(f"Example {np.argmax(squares) + 1} has too many features to count. Use a smaller one.")
    scale = np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)

    # No product exceeds the largest square, and float32 counts exactly up to 2 ** 24.
    dtype = np.float32 if squares[listed].max(initial=0) < 2**24 else np.float64
    shape = len(listed), occurrences.features.max(initial=0) + 1
    counts = sparse.csc_array((np.ones(len(occurrences.items), dtype), occurrences), shape=shape)
    holders = np.diff(counts.indptr)
    frequent = np.argsort(-holders)[: min(DENSE_LIMIT, np.count_nonzero(holders > DENSE_SHARE * len(listed)))]
    dense = counts[:, frequent].toarray(order="C")
    by_feature = counts[:, np.setdiff1d(np.flatnonzero(holders > 1), frequent)]
    by_item = by_feature.tocsr()

    def score(rows: np.ndarray) -> np.ndarray:
        dots = dense[rows] @ dense.T
        _add_sparse(dots, rows, _parts(by_item), _parts(by_feature))
        scores = _normalise(dots, rows, scale)
        for line, row in zip(scores, rows, strict=True):
            others = unlisted if listed[row] else everyone
            if len(others):
                line[others] = products(np.full(len(others), row), others) * scale[row] * scale[others]
            line[row] = squares[row] > 0  # Features that no other item has were left out above.
        return scores

    return score


def _parts(matrix: sparse.csr_array | sparse.csc_array) -> tuple[np.ndarray, ...]:
    return matrix.indptr, matrix.indices, matrix.data


@compiled
def _add_sparse(
    dots: np.ndarray, rows: np.ndarray, by_item: tuple[np.ndarray, ...], by_feature: tuple[np.ndarray, ...]
) -> None:
    item_starts, features, own_counts = by_item
    feature_starts, holders, counts = by_feature
    for i, row in enumerate(rows):
        line = dots[i]
        for entry in range(item_starts[row], item_starts[row + 1]):
            start, stop = feature_starts[features[entry]], feature_starts[features[entry] + 1]
            own, others, theirs = own_counts[entry], holders[start:stop], counts[start:stop]
            for j in range(len(others)):
                line[np.uint32(others[j])] += own * theirs[j]  # Unsigned, to skip the test for a negative index.


@compiled
def _normalise(dots: np.ndarray, rows: np.ndarray, scale: np.ndarray) -> np.ndarray:
    for i, row in enumerate(rows):
        line, own = dots[i], scale[row]
        for j in range(len(line)):
            line[j] = line[j] * own * scale[j]
    return dots
