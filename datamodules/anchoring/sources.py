"""Sources as tensors: what each piece looks like, which labels it resembles, and what copying it gives."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metacomp.datamodules.anchoring.labels import NAME_PART, Labels
from metacomp.datamodules.anchoring.pieces import LETTER, kind_of
from metacomp.datamodules.anchoring.reader import SPELLINGS

START = ""
"""It stands before each source. The first anchor is there."""
NO_FEATURE = 0
PREFIX, SUFFIX = 4, 3

_Looks = tuple[list[int], float, list[int]]
"""A piece's features, its rarity, and the labels that it resembles."""


class Source(NamedTuple):
    """For n pieces, with the start. A token's number is its label's, or L + 4 j + v for spelling v of piece j."""

    pieces: list[str]
    tokens: dict[str, int]
    """The number of each text that copying can give."""
    copies: np.ndarray  # (n, 4): the token that each spelling gives, or -1.
    columns: np.ndarray  # (n,): where the copies of each piece are counted. It is a label's number, or L + j.


class Sources(NamedTuple):
    features: Tensor  # (B, n, 4)
    rarity: Tensor  # (B, n), from 0 to 1
    likeness: Tensor  # (B, n, L)
    copies: Tensor  # (B, n, 4)
    columns: Tensor  # (B, n)
    is_piece: Tensor  # (B, n)


class SourceReader:
    def __init__(self, pieces_of_train: Sequence[str], labels: Labels) -> None:
        self.labels = labels
        self.rare = labels.reader.lexicon.rare
        known = dict.fromkeys(each for piece in [START, *pieces_of_train] for each in _features(piece))
        self.feature_ids = {feature: number for number, feature in enumerate(known, NO_FEATURE + 1)}
        self._labels_like = defaultdict(list)
        for label, text in enumerate(labels.texts):
            for stem in set(map(_stem, NAME_PART.findall(text))):
                self._labels_like[stem].append(label)
        self._seen: dict[str, _Looks] = {}

    def _looks(self, piece: str) -> _Looks:
        if piece not in self._seen:
            self._seen[piece] = self._find_looks(piece)
        return self._seen[piece]

    def _find_looks(self, piece: str) -> _Looks:
        features = [self.feature_ids.get(each, NO_FEATURE) for each in _features(piece)]
        rarity = 1 / (1 + self.rare[piece.lower()]) if piece.lower() in self.rare else 0.0
        return features, rarity, self._labels_like.get(_stem(piece), [])

    def read(self, pieces: Sequence[str]) -> Source:
        size, pieces = len(self.labels), [START, *pieces]
        tokens: dict[str, int] = {}
        copies = np.full((len(pieces), len(SPELLINGS)), -1)
        columns = size + np.arange(len(pieces))
        first_column: dict[str, int] = {}
        for place, piece in enumerate(pieces):
            # A comma of the source is no reason for a separator in the target.
            if self.labels.ids.get(piece, size) < self.labels.staying or self.labels.reader.depth(piece):
                continue
            for way, spell in enumerate(SPELLINGS):
                text = spell(piece)
                own = self.labels.ids.get(text, size + len(SPELLINGS) * place + way)
                copies[place, way] = tokens.setdefault(text, own)
            column = next((token for token in copies[place] if token < size), size + place)
            columns[place] = first_column.setdefault(piece.casefold(), column)
        return Source(pieces, tokens, copies, columns)

    def tensors(self, sources: Sequence[Source]) -> Sources:
        lengths = np.array([len(source.pieces) for source in sources])
        is_piece = np.arange(lengths.max()) < lengths[:, None]

        def padded(values: np.ndarray, fill: int = 0) -> Tensor:
            block = np.full((*is_piece.shape, *values.shape[1:]), fill, values.dtype)
            block[is_piece] = values
            return torch.from_numpy(block)

        features, rarity, alike = zip(*(self._looks(piece) for each in sources for piece in each.pieces), strict=True)
        likeness = np.zeros((len(alike), len(self.labels)), np.float32)
        for row, labels in enumerate(alike):
            if labels:
                likeness[row, labels] = len(labels) ** -0.5  # A part that many labels share says less about each.
        return Sources(
            padded(np.array(features)),
            padded(np.array(rarity, np.float32)),
            padded(likeness),
            padded(np.concatenate([source.copies for source in sources]), -1),
            padded(np.concatenate([source.columns for source in sources]), len(self.labels)),
            torch.from_numpy(is_piece),
        )


def _features(piece: str) -> list[tuple[str, str]]:
    kinds = ("A" if kind_of(each) == LETTER and each.isupper() else kind_of(each) for each in piece)
    shape, lower = "".join(kind for kind, _ in groupby(kinds)), piece.lower()
    return [("shape", shape), ("word", lower), ("prefix", lower[:PREFIX]), ("suffix", lower[-SUFFIX:])]


def _stem(word: str) -> str:
    return word.lower()[:PREFIX]
