"""Padded batches of ids, as models and objectives see them."""

from collections import UserList
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from metacomp.datamodules.batching.sending import send
from metacomp.datamodules.example import Example
from metacomp.datamodules.vocabulary import BOS, PAD

NOTHING = -1
"""An id in `Tokens.other` that is embedded as zeros. It marks a position that was mixed and then dropped."""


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
        other_ids = self.other.clamp(min=0)  # The table has no row for NOTHING.
        other, own = table(torch.stack([other_ids, self.ids]))
        other = other * (self.other != NOTHING)[..., None]
        return torch.lerp(other, own, self.weight[..., None].to(own))

    def without(self, dropped: Tensor) -> "Tokens":
        """A copy that is embedded as zeros wherever `dropped` (B, T) is true."""
        kept = (~dropped).float()
        weight = kept if self.weight is None else self.weight * kept
        other = None if self.other is None else self.other.masked_fill(dropped, NOTHING)
        return Tokens(self.ids, weight, other)

    def select(self, index: Any) -> "Tokens":
        weight = None if self.weight is None else self.weight[index]
        other = None if self.other is None else self.other[index]
        return Tokens(self.ids[index], weight, other)

    def lengths(self) -> Tensor:
        """Each row's number of tokens (B,), on the CPU."""
        return (self.ids != PAD).sum(1).cpu()

    def unpadded(self) -> tuple[Tensor, ...]:
        """An index of the N tokens that are not padding, row after row."""
        return (self.ids != PAD).nonzero(as_tuple=True)

    def sent(self, device: torch.device) -> "Tokens":
        """A copy on the device."""
        copy = _SentTokens(*(None if part is None else send(part, device) for part in self))  # type: ignore[arg-type]
        copy.known = self.lengths(), tuple(send(part, device) for part in self.unpadded())
        return copy

    def rows(self, rows: Tensor) -> "Tokens":
        """These rows, with no more padding than the longest of them needs."""
        lengths = (self.ids[rows] != PAD).sum(1)
        longest = int(lengths.max())
        return self.select((rows, slice(longest)))

    def shifted(self) -> "Tokens":
        """The decoder's input for these targets: BOS, then each row without its last token."""
        ids = _shift_right(self.ids, BOS).masked_fill(self.ids == PAD, PAD)
        weight = None if self.weight is None else _shift_right(self.weight, 1)
        other = None if self.other is None else _shift_right(self.other, BOS)
        return Tokens(ids, weight, other)


class _SentTokens(Tokens):
    """They remember where their padding is. To ask a GPU for that would make the CPU wait."""

    known: tuple[Tensor, tuple[Tensor, ...]] | None = None  # A copy with other ids, as `_replace` makes, has none.

    def lengths(self) -> Tensor:
        return self.known[0] if self.known else super().lengths()

    def unpadded(self) -> tuple[Tensor, ...]:
        return self.known[1] if self.known else super().unpadded()


def _shift_right(values: Tensor, first: int) -> Tensor:
    first_column = torch.full_like(values[:, :1], first)
    return torch.cat([first_column, values[:, :-1]], 1)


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

    def sent(self, device: torch.device) -> "Batch":
        return Batch(*(tokens.sent(device) for tokens in self))


class Examples(UserList[Example]):
    """A piece of a batch, for a model that reads examples as text."""

    def sent(self, device: torch.device) -> "Examples":
        return self


class Shard(NamedTuple):
    """This process's part of a batch, in pieces that need not be in memory together."""

    pieces: Sequence[Batch | Examples]
    examples: int
    """The number of examples in the whole batch, over all processes."""
    tokens: int
    """The number of target tokens in the whole batch."""

    def sent(self, device: torch.device) -> "Shard":
        # DDP would rebuild a plain list and all the tuples in it, and the tokens would forget their padding.
        return self._replace(pieces=UserList(piece.sent(device) for piece in self.pieces))


class PairedBatch(NamedTuple):
    step: int
    train: Shard
    test: Shard | None
    """A partner for each example of `train`, if the objective takes them."""

    def sent(self, device: torch.device) -> "PairedBatch":
        return PairedBatch(self.step, self.train.sent(device), None if self.test is None else self.test.sent(device))


class Sequences:
    """Many lists of ids in one array."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.ids = np.fromiter(chain.from_iterable(sequences), np.int32, self.lengths.sum())

    def padded(self, rows: np.ndarray) -> Tensor:
        """These sequences as ids (B, T), padded on the right."""
        places = np.arange(self.lengths[rows].max())
        ids = self.ids.take(self.starts[rows, None] + places, mode="clip")  # A short row reads past its own end.
        is_token = places < self.lengths[rows, None]
        return torch.from_numpy(np.where(is_token, ids, PAD).astype(np.int64))
