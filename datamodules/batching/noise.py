"""Token noise for training batches: SeqMix (Guo, Kim & Rush 2020) and its baselines."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor

from metacomp.core.settings import Settings
from metacomp.datamodules.batching.batch import Batch, Sequences, Tokens
from metacomp.datamodules.batching.pool import Pool
from metacomp.datamodules.vocabulary import EOS, PAD, SPECIALS


class Noise(Settings):
    """Makes the batch of some rows of the pool. This one adds no noise."""

    @property
    def uses_kernel(self) -> bool:
        return False

    def __call__(self, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        return pool.batch(rows)


class SeqMix(Noise):
    """Each position is `lam` of the example and `1 - lam` of a partner; if `hard`, all of one or of the other."""

    alpha: PositiveFloat = 0.5
    hard: bool = False
    partners: Literal["shuffle", "length", "kernel"] = "shuffle"
    length_bound: NonNegativeInt = 5
    repeat_short: bool = False
    """Repeat a partner whose source is at most half as long, up to the example's length."""

    @property
    def uses_kernel(self) -> bool:
        return self.partners == "kernel"

    def __call__(self, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        others = self._draw_partners(pool, rows, rng)
        lam = rng.beta(self.alpha, self.alpha, (len(rows), 1))
        lam = np.maximum(lam, 1 - lam)
        short = self.repeat_short & (2 * pool.sources.lengths[others] <= pool.sources.lengths[rows])

        def mix(side: Sequences, ends: bool) -> Tokens:
            ids = side.padded(rows)
            weight = rng.random(ids.shape) < lam if self.hard else np.broadcast_to(lam, ids.shape)
            return Tokens(ids, torch.tensor(weight, dtype=torch.float32), _aligned(side, rows, others, short, ends))

        return Batch.of(mix(pool.sources, ends=False), mix(pool.targets, ends=True))

    def _draw_partners(self, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.partners == "length":
            return pool.of_like_length(rows, self.length_bound, rng)
        return pool.similar(rows, rng) if self.uses_kernel else rng.permutation(rows)


def _aligned(side: Sequences, rows: np.ndarray, others: np.ndarray, repeat: np.ndarray, ends: bool) -> Tensor:
    """The partners' ids, cut or padded to the rows' lengths. A repeated target ends where its row's does."""
    own, theirs = side.lengths[rows, None], side.lengths[others, None]
    places = np.arange(own.max())
    plain = np.where(places < theirs, side.ids.take(side.starts[others, None] + places, mode="clip"), PAD)
    cycled = np.where(ends & (places == own - 1), EOS, side.ids[side.starts[others, None] + places % (theirs - ends)])
    ids = np.where(repeat[:, None] & (theirs < own), cycled, plain)
    return torch.from_numpy(np.where(places < own, ids, PAD).astype(np.int64))


class WordDrop(Noise):
    """Zeroes embeddings on both sides. The tokens to predict stay."""

    rate: Annotated[float, Field(ge=0, lt=1)] = 0.1

    def __call__(self, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        def drop(tokens: Tokens) -> Tokens:
            kept = torch.from_numpy(rng.random(tokens.ids.shape) >= self.rate) | (tokens.ids < SPECIALS)
            return Tokens(tokens.ids, kept.float())

        batch = pool.batch(rows)
        return Batch(drop(batch.source), drop(batch.previous), batch.target)


class SwitchOut(Noise):
    """Draws n with p(n) ~ exp(-n / tau), then replaces each word by another with probability n / length."""

    tau: PositiveFloat = 0.8

    def __call__(self, pool: Pool, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        def switch(side: Sequences, size: int) -> Tokens:
            ids, choices = side.padded(rows).numpy(), size - SPECIALS
            words = ids >= SPECIALS
            lengths, counts = words.sum(1, keepdims=True), np.arange(ids.shape[1] + 1)
            cumulative = np.where(counts <= lengths, np.exp(-counts / self.tau), 0).cumsum(1)
            n = (cumulative < rng.random((len(ids), 1)) * cumulative[:, -1:]).sum(1, keepdims=True)
            another = SPECIALS + (ids - SPECIALS + rng.integers(1, max(choices, 2), ids.shape)) % choices
            return Tokens(torch.from_numpy(np.where(words & (rng.random(ids.shape) * lengths < n), another, ids)))

        vocabulary = pool.vocabulary
        return Batch.of(switch(pool.sources, len(vocabulary.source)), switch(pool.targets, len(vocabulary.target)))
