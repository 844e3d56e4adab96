"""Atom and compound divergence between two sets of examples (Keysers et al. 2020)."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.holding_out import random_split_like
from metacomp.datamodules.splits.parts import atoms, compounds
from metacomp.datamodules.targets.trees import TreeFormat

ATOM_EXPONENT = 0.5
COMPOUND_EXPONENT = 0.1

T = TypeVar("T")


class Divergences(NamedTuple):
    atom: float
    compound: float


def count_matrix(examples: Sequence[T], parts: Callable[[T], Iterator[Hashable]]) -> sparse.csr_array:
    """(examples, distinct parts): how often each example has each part."""
    column_of: dict[Hashable, int] = {}
    rows = []
    for example in examples:
        its_columns = [column_of.setdefault(part, len(column_of)) for part in parts(example)]
        rows.append(np.array(its_columns, np.int64))
    columns = np.concatenate(rows)
    row_starts = np.cumsum([0, *map(len, rows)])
    shape = len(rows), max(1, len(column_of))
    matrix = sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=shape)
    matrix.sum_duplicates()
    return matrix


def divergence(train: np.ndarray, test: np.ndarray, exponent: float) -> float:
    """One minus the Chernoff coefficient of two vectors of counts."""
    if not (train.sum() and test.sum()):
        return 0.0
    train_shares = train / train.sum()
    test_shares = test / test.sum()
    coefficient = (train_shares**exponent * test_shares ** (1 - exponent)).sum()
    return max(0.0, float(1 - coefficient))


def divergences(train: Sequence[Example], test: Sequence[Example], trees: TreeFormat | None = None) -> Divergences:
    def divergence_of(parts: Callable[[Example], Iterator[Hashable]], exponent: float) -> float:
        counts = count_matrix([*train, *test], parts)
        in_train = counts[: len(train)].sum(0)
        in_test = counts[len(train) :].sum(0)
        return divergence(in_train, in_test, exponent)

    return Divergences(
        atom=divergence_of(atoms, ATOM_EXPONENT),
        compound=divergence_of(lambda example: compounds(example, trees), COMPOUND_EXPONENT),
    )


def of_random_split(
    train: Sequence[Example],
    test: Sequence[Example],
    trees: TreeFormat | None,
    seed: int,
    dev: Sequence[Example] = (),
    as_read: Sequence[Example] = (),
) -> Divergences:
    """The divergences of a random split into sets of the same sizes. `as_read` is all examples in their first order."""
    return divergences(*random_split_like(as_read or [*train, *dev, *test], train, dev, test, seed), trees)
