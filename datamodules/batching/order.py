"""Which examples a batch holds: a pure function of the seed and the batch's number."""

from enum import IntEnum
from functools import lru_cache

import numpy as np


class Stream(IntEnum):
    """Separate random streams, so that a seed means the same meta-train batches under every method."""

    ORDER = 0
    PARTNERS = 1
    NOISE = 2
    AUGMENTED = 3
    DROPOUT = 4
    PARTNER_NOISE = 5
    SAMPLER = 6


def generator(seed: int, stream: Stream, *place: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, *place])


class BySize:
    """Batches cut from one shuffled epoch after another. A size of 2.5 gives batches of 2 and 3 in turn."""

    def __init__(self, examples: int, size: float, seed: int) -> None:
        self.examples = examples
        self.size = size
        self.seed = seed
        self.batches_per_epoch = examples / size
        self.epoch = lru_cache(2)(self._epoch)

    def _epoch(self, epoch: int) -> np.ndarray:
        return generator(self.seed, Stream.ORDER, epoch).permutation(self.examples)

    def __call__(self, number: int) -> np.ndarray:
        start = int(number * self.size)
        stop = int((number + 1) * self.size)
        if start == stop:
            return np.zeros(0, np.int64)
        epochs, places = np.divmod(np.arange(start, stop), self.examples)
        parts = []
        for epoch in np.unique(epochs):  # A batch may run from one epoch into the next.
            order = self.epoch(int(epoch))
            parts.append(order[places[epochs == epoch]])
        return np.concatenate(parts)


def token_cuts(rising_lengths: np.ndarray, budget: int) -> list[int]:
    """Where to cut sorted lengths into batches, so that no padded batch has more than `budget` tokens.

    An example that is longer than the budget gets a batch to itself.
    """
    cuts = []
    batch_start = 0
    for place, length in enumerate(rising_lengths.tolist()):
        size_with_this = place - batch_start + 1
        if size_with_this > 1 and size_with_this * length > budget:
            cuts.append(place)
            batch_start = place
    return cuts


class ByTokens:
    """Batches of examples of similar length, with at most `budget` tokens on each side, padding included."""

    def __init__(self, lengths: np.ndarray, budget: int, seed: int) -> None:
        self.lengths = lengths
        self.seed = seed
        self.cuts = token_cuts(np.sort(lengths), budget)
        self.batches_per_epoch = len(self.cuts) + 1
        self.epoch = lru_cache(2)(self._epoch)

    def _epoch(self, epoch: int) -> list[np.ndarray]:
        rng = generator(self.seed, Stream.ORDER, epoch)
        tie_breakers = rng.random(len(self.lengths))
        shortest_first = np.lexsort([tie_breakers, self.lengths])
        batches = np.split(shortest_first, self.cuts)
        return [batches[number] for number in rng.permutation(len(batches))]

    def __call__(self, number: int) -> np.ndarray:
        epoch, place = divmod(number, self.batches_per_epoch)
        return self.epoch(epoch)[place]
