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


def generator(seed: int, stream: Stream, *place: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, *place])


class BySize:
    """Shuffled epochs end to end, cut into batches. A size of 2.5 gives batches of 2 and 3 in turn."""

    def __init__(self, examples: int, size: float, seed: int) -> None:
        self.examples, self.size = examples, size
        self.batches_per_epoch = examples / size
        self.epoch = lru_cache(2)(lambda epoch: generator(seed, Stream.ORDER, epoch).permutation(examples))

    def __call__(self, number: int) -> np.ndarray:
        start, stop = int(number * self.size), int((number + 1) * self.size)
        if start == stop:
            return np.zeros(0, np.int64)
        epochs, places = np.divmod(np.arange(start, stop), self.examples)
        return np.concatenate([self.epoch(int(epoch))[places[epochs == epoch]] for epoch in np.unique(epochs)])


def token_cuts(rising_lengths: np.ndarray, budget: int) -> list[int]:
    """Where to cut, so that no part passes the budget once it is padded."""
    cuts = [0]
    for place, length in enumerate(rising_lengths.tolist()):
        if place > cuts[-1] and (place - cuts[-1] + 1) * length > budget:
            cuts.append(place)
    return cuts[1:]


class ByTokens:
    """Batches of like length that hold at most `budget` tokens a side, padding included."""

    def __init__(self, lengths: np.ndarray, budget: int, seed: int) -> None:
        self.lengths, self.seed = lengths, seed
        self.cuts = token_cuts(np.sort(lengths), budget)
        self.batches_per_epoch = len(self.cuts) + 1
        self.epoch = lru_cache(2)(self._epoch)

    def _epoch(self, epoch: int) -> list[np.ndarray]:
        rng = generator(self.seed, Stream.ORDER, epoch)
        batches = np.split(np.lexsort([rng.random(len(self.lengths)), self.lengths]), self.cuts)
        return [batches[number] for number in rng.permutation(len(batches))]

    def __call__(self, number: int) -> np.ndarray:
        epoch, place = divmod(number, self.batches_per_epoch)
        return self.epoch(epoch)[place]
