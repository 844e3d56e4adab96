"""Exact selection of each row's k best scores."""

from typing import NamedTuple

import numpy as np

from metacomp.core.compiled import compiled
from metacomp.core.errors import BadSettings

NOBODY = np.iinfo(np.int64).max


class Neighbours(NamedTuple):
    """Each example's neighbours (N, k), best first. A row with fewer than k ends in id -1 and score minus infinity."""

    ids: np.ndarray
    scores: np.ndarray


def top_k(
    scores: np.ndarray, k: int, barred: np.ndarray, groups: np.ndarray, orders: np.ndarray | None = None
) -> Neighbours:
    """Pick from each row i the k best columns j with `groups[j] != barred[i]`.

    Ties go to the j that comes first in `orders[i]`, or without that to the lower j.
    Scores are compared as the float32 values that are stored. Minus infinity means "no neighbour".
    """
    scores = np.ascontiguousarray(scores, np.float32)
    if not scores.max(initial=0) < np.inf:
        raise BadSettings("The kernel gave a score that is infinite or not a number. Make it return finite scores.")
    keys = _keys(scores, barred, groups)
    if orders is not None:
        _reorder_ties(keys, orders)
    if k < keys.shape[1]:
        keys.partition(k, axis=1)
    best = np.sort(keys[:, :k], axis=1)
    found = best >> 32 != NOBODY >> 32
    places = np.where(found, best & 0xFFFFFFFF, 0)
    ids = np.where(found, places if orders is None else np.take_along_axis(orders, places, 1), -1).astype(np.int32)
    return Neighbours(ids, np.where(found, np.take_along_axis(scores, ids, 1), np.float32(-np.inf)))


def tie_orders(rows: np.ndarray, size: int, seed: int | None) -> np.ndarray | None:
    """With a seed, each row has its own order of ties, so that none favours any column."""
    return None if seed is None else np.stack([random_order(size, seed, row) for row in rows])


def random_order(size: int, seed: int, row: int) -> np.ndarray:
    """`default_rng([seed, row]).permutation(size)`, in half the time. It is most of the work of a neighbour cache."""
    bits, order, last = np.random.PCG64([seed, row]), np.arange(size, dtype=np.uint32), size - 1
    while last > 0:
        last = _shuffle(order, last, bits.random_raw(last // 2 + 8).view(np.uint32))
    return order


def drop_filler(neighbours: Neighbours, unrelated: float | None) -> None:
    """Take the examples that share nothing with an example out of its list, in place."""
    ids, scores = neighbours
    if unrelated is None:
        is_below_zero = np.any([((row < 0) & np.isfinite(row)).any() for row in scores])
        unrelated = 0.0 if scores.max() > 0 and not is_below_zero else -np.inf
    for row in np.flatnonzero(scores[:, -1] <= unrelated):  # The best come first.
        is_filler = scores[row] <= unrelated
        ids[row, is_filler], scores[row, is_filler] = -1, -np.inf


@compiled
def _keys(scores: np.ndarray, barred: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Pack (minus score, column) into integers of the same order, which NumPy selects with vector instructions."""
    bits = scores.view(np.int32)
    keys = np.empty(scores.shape, np.int64)
    for i in range(len(scores)):
        for j in range(len(groups)):
            magnitude = np.int64(bits[i, j] & 0x7FFFFFFF)
            rank = magnitude if bits[i, j] < 0 else -magnitude
            keys[i, j] = NOBODY if groups[j] == barred[i] or scores[i, j] == -np.inf else (rank << 32) | j
    return keys


@compiled
def _reorder_ties(keys: np.ndarray, orders: np.ndarray) -> None:
    """Put each column's place in its row's order where the key holds the column."""
    for i, order in enumerate(orders):
        for place, column in enumerate(order):
            keys[i, column] = (keys[i, column] >> 32 << 32) | place


@compiled
def _shuffle(order: np.ndarray, last: int, draws: np.ndarray) -> int:
    """Fisher-Yates from `last` down, as far as the draws go. Return the place that is next."""
    mask = 2**31 - 1
    for draw in draws:
        if last == 0:
            break
        while mask >> 1 >= last:
            mask >>= 1
        is_in_range = (draw & mask) <= last  # If not, the swap does nothing. That costs less than a branch.
        here, other = np.uint32(last), np.uint32(min(draw & mask, last))
        order[here], order[other] = order[other], order[here]
        last -= is_in_range
    return last
