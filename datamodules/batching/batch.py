"""Padded batches of ids, as models and objectives see them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from metacomp.datamodules.vocabulary import BOS, PAD

NOTHING = -1
"""In `Tokens.other`, stands for a vector of zeros: a mixed position that was then dropped."""


class Tokens(NamedTuple):
    """Ids (B, T), padded on the right. Noise makes a position `weight * ids + (1 - weight) * other`."""

    ids: Tensor
    weight: Tensor | None = None
    other: Tensor | None = None

    def embed(self, table: Callable[[Tensor], Tensor]) -> Tensor:
        """`weight * table(ids) + (1 - weight) * table(other)`, where a missing `other` counts as zero."""
        if self.weight is None:
            return table(self.ids)
        if self.other is None:
            return table(self.ids) * self.weight[..., None]
        other, own = table(torch.stack([self.other.clamp(min=0), self.ids]))
        other = other * (self.other != NOTHING)[..., None]
        return torch.lerp(other, own, self.weight[..., None].to(own))

    def without(self, dropped: Tensor) -> "Tokens":
        """With a vector of zeros wherever `dropped` (B, T) is true."""
        kept = (~dropped).float()
        weight = kept if self.weight is None else self.weight * kept
        other = None if self.other is None else self.other.masked_fill(dropped, NOTHING)
        return Tokens(self.ids, weight, other)

    def select(self, index: Any) -> "Tokens":
        return Tokens(self.ids[index], *(part if part is None else part[index] for part in self[1:]))

    def rows(self, rows: Tensor) -> "Tokens":
        longest = int((self.ids[rows] != PAD).sum(1).max())
        return self.select((rows, slice(longest)))

    def shifted(self) -> "Tokens":
        """What a decoder reads before it writes each of these."""

        def shift(part: Tensor | None, first: int) -> Tensor | None:
            return None if part is None else torch.cat([torch.full_like(part[:, :1], first), part[:, :-1]], 1)

        ids = shift(self.ids, BOS).masked_fill(self.ids == PAD, PAD)  # type: ignore[union-attr]
        return Tokens(ids, shift(self.weight, 1), shift(self.other, BOS))


class Batch(NamedTuple):
    source: Tokens
    previous: Tokens
    """The decoder's input: BOS, then the target without its EOS."""
    target: Tokens

    @classmethod
    def of(cls, source: Tokens, target: Tokens) -> "Batch":
        return cls(source, target.shifted(), target)

    def rows(self, rows: Tensor) -> "Batch":
        return Batch(*(tokens.rows(rows) for tokens in self))


class Shard(NamedTuple):
    """This process's part of a batch, in pieces that need not be in memory together."""

    pieces: list[Batch]
    examples: int
    """In the whole batch, on all processes."""
    tokens: int
    """Target tokens in the whole batch."""


class PairedBatch(NamedTuple):
    step: int
    train: Shard
    test: Shard | None
    """A partner for each example of `train`, if the objective takes them."""


class Sequences:
    """Many lists of ids in one array."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.ids = np.fromiter((i for sequence in sequences for i in sequence), np.int32, self.lengths.sum())

    def padded(self, rows: np.ndarray) -> Tensor:
        places = np.arange(self.lengths[rows].max())
        ids = self.ids.take(self.starts[rows, None] + places, mode="clip")
        return torch.from_numpy(np.where(places < self.lengths[rows, None], ids, PAD).astype(np.int64))
