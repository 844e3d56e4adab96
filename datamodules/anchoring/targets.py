"""Targets as tensors: each token, with its place in the tree and the column that counts it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metacomp.datamodules.anchoring.labels import END, Labels, Place
from metacomp.datamodules.anchoring.sources import Source

NO_TOKEN = -1
UNWRITABLE = -2
"""A token that is neither a label nor a copy, as a test target may have."""
NO_LIMIT = 2**30


class Places(NamedTuple):
    near: Tensor  # (B, T, 4): the parent, the sibling, the last token and the slot.
    earlier: Tensor  # (B, T, E): whether each of `labels` is among the earlier siblings.
    labels: Tensor  # (E,)


class Target(NamedTuple):
    tokens: list[int]
    places: list[Place]
    columns: list[int]


class Targets(NamedTuple):
    tokens: Tensor  # (B, T), padded with NO_TOKEN.
    places: Places
    columns: Tensor  # (B, T), or -1 for a token that is not counted.


def read_target(texts: Sequence[str], source: Source, labels: Labels) -> Target:
    tokens = [source.tokens.get(text, labels.ids.get(text, UNWRITABLE)) for text in texts] + [END]
    places = [Place()]
    for text in texts:
        places.append(labels.after(places[-1], text))
    column_of, room = token_columns(source, labels), most_counted(source, labels)
    columns = []
    for token in tokens:
        column = int(column_of[token]) if token >= 0 else -1
        if column >= 0 and room[column]:
            room[column] -= 1
            columns.append(column)
        else:
            columns.append(-1)
    return Target(tokens, places, columns)


def most_counted(source: Source, labels: Labels) -> np.ndarray:
    """Where each count (L + n,) stops. A piece asks for one copy at most, so repeats of it go uncounted."""
    most = np.full(len(labels) + len(source.pieces), NO_LIMIT)
    if labels.reader.lexicon.repeats_copies:
        most[len(labels) :] = np.bincount(source.columns, minlength=len(most))[len(labels) :]
    return most


def token_columns(source: Source, labels: Labels) -> np.ndarray:
    """The column that counts each token (L + 4 n,), or -1. All the spellings of a piece share one."""
    columns = np.full(len(labels) + source.copies.size, -1)
    columns[labels.staying : len(labels)] = np.arange(labels.staying, len(labels))
    pieces, ways = np.nonzero(source.copies >= 0)
    columns[source.copies[pieces, ways]] = source.columns[pieces]
    return columns


def place_tensors(rows: Sequence[Sequence[Place]]) -> Places:
    width = max(map(len, rows))
    flat = [place for row in rows for place in (*row, *[Place()] * (width - len(row)))]
    near = np.array([place[:4] for place in flat])
    labels, columns = np.unique(
        np.array([label for place in flat for label in place.earlier], int), return_inverse=True
    )
    earlier = np.zeros((len(flat), len(labels)), bool)
    earlier[np.repeat(np.arange(len(flat)), [len(place.earlier) for place in flat]), columns] = True
    blocks = (torch.from_numpy(each).unflatten(0, (len(rows), width)) for each in (near, earlier))
    return Places(next(blocks), next(blocks), torch.from_numpy(labels))


def target_tensors(targets: Sequence[Target]) -> Targets:
    width = max(len(target.tokens) for target in targets)

    def padded(rows: Sequence[list[int]]) -> Tensor:
        return torch.tensor([row + [NO_TOKEN] * (width - len(row)) for row in rows])

    return Targets(
        padded([target.tokens for target in targets]),
        place_tensors([target.places for target in targets]),
        padded([target.columns for target in targets]),
    )
