"""The string kernel: the cosine of the counts of word subsequences, gaps allowed, with no decay."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import comb

from metacomp.core.compiled import compiled
from metacomp.core.words import Words
from metacomp.kernels.base import Kernel, Scorer, number_words
from metacomp.kernels.features import Occurrences, affordable, cosine_scorer

FEATURES_EACH = 20_000
FEATURES_IN_ALL = 12_000_000


class StringKernel(Kernel):
    unrelated = 0.0

    max_length: Annotated[int, Field(ge=1, le=16)] = 4

    def scorer(self, items: Sequence[Words]) -> Scorer:
        words, offsets = number_words([item[:-1] if item and item[-1] == "." else item for item in items])
        sizes = comb(np.diff(offsets)[:, None], np.arange(1, self.max_length + 1)).sum(1)
        listed = affordable(sizes, FEATURES_EACH, FEATURES_IN_ALL + 200 * len(items))
        return cosine_scorer(
            _subsequences(words, offsets, listed, self.max_length),
            listed,
            lambda left, right: _products(words, offsets, left, right, self.max_length),
        )


def _subsequences(words: np.ndarray, offsets: np.ndarray, listed: np.ndarray, max_length: int) -> Occurrences:
    """Grow subsequences a word at a time. One that occurs only once matches nothing, and nor do its extensions."""
    owner = np.repeat(np.arange(len(listed), dtype=np.int32), np.diff(offsets))
    last = np.flatnonzero(listed[owner])  # Where each subsequence ends.
    keys = words[last]
    items, features, first_id = [], [], 0
    for length in range(1, max_length + 1):
        _, ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
        shared = counts[ids] > 1
        last, ids = last[shared], ids[shared]
        items.append(owner[last])
        features.append((ids + first_id).astype(np.int32))
        first_id += len(counts)
        if length < max_length:
            room = offsets[owner[last] + 1] - last - 1
            last = np.repeat(last + 1 - (np.cumsum(room) - room), room) + np.arange(room.sum())
            keys = np.repeat(ids, room) * len(words) + words[last]
    return Occurrences(np.concatenate(items), np.concatenate(features))


@compiled
def _products(
    words: np.ndarray, offsets: np.ndarray, left: np.ndarray, right: np.ndarray, max_length: int
) -> np.ndarray:
    """Count the pairs of equal subsequences, visiting only the words that both sentences have."""
    longest = np.diff(offsets).max()
    in_left = np.full(len(words), -1)
    shared = np.empty(longest, np.int64)
    ending = np.empty((longest, max_length))  # [j, n]: matches of n + 1 words so far that end at shared[j].
    before = np.empty(max_length)  # The same, summed over the positions before j.
    products = np.zeros(len(left))
    for pair in range(len(left)):
        a = words[offsets[left[pair]] : offsets[left[pair] + 1]]
        for word in a:
            in_left[word] = pair
        size = 0
        for word in words[offsets[right[pair]] : offsets[right[pair] + 1]]:
            shared[size] = word
            size += in_left[word] == pair
        ending[:size] = 0
        for word in a:
            stop = size
            while stop and shared[stop - 1] != word:
                stop -= 1
            if stop:
                before[:] = 0
            for j in range(stop):
                for n in range(max_length - 1, -1, -1):
                    before[n] += ending[j, n]
                    if shared[j] == word:
                        ending[j, n] += before[n - 1] if n else 1.0
        products[pair] = ending[:size].sum()
    return products
