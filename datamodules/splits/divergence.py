"""Atom and compound divergence between two sets of examples (Keysers et al. 2020)."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.parts import atoms, compounds
from metacomp.datamodules.targets.trees import TreeFormat

ATOM_EXPONENT = 0.5
COMPOUND_EXPONENT = 0.1

T = TypeVar("T")


class Divergences(NamedTuple):
    atom: float
    compound: float


def count_matrix(examples: Sequence[T], parts: Callable[[T], Iterator[Hashable]]) -> sparse.csr_array:
    """(examples, distinct parts)."""
    numbers: dict[Hashable, int] = {}
    rows = [np.fromiter((numbers.setdefault(part, len(numbers)) for part in parts(e)), np.int64) for e in examples]
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    matrix = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(rows), max(1, len(numbers))))
    matrix.sum_duplicates()
    return matrix


def divergence(train: np.ndarray, test: np.ndarray, exponent: float) -> float:
    """One minus the Chernoff coefficient of two vectors of counts."""
    if not (train.sum() and test.sum()):
        return 0.0
    return max(0.0, float(1 - ((train / train.sum()) ** exponent * (test / test.sum()) ** (1 - exponent)).sum()))


def divergences(train: Sequence[Example], test: Sequence[Example], trees: TreeFormat | None = None) -> Divergences:
    def of(parts: Callable[[Example], Iterator[Hashable]], exponent: float) -> float:
        counts = count_matrix([*train, *test], parts)
        return divergence(counts[: len(train)].sum(0), counts[len(train) :].sum(0), exponent)

    return Divergences(of(atoms, ATOM_EXPONENT), of(lambda example: compounds(example, trees), COMPOUND_EXPONENT))


def of_random_split(
    train: Sequence[Example], test: Sequence[Example], trees: TreeFormat | None, seed: int
) -> Divergences:
    """The same examples, dealt at random into sets of the same sizes."""
    everything = [*train, *test]
    dealt = [everything[i] for i in np.random.default_rng(seed).permutation(len(everything))]
    return divergences(dealt[: len(train)], dealt[len(train) :], trees)
