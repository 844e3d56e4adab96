"""Minus the word-level edit distance between sources."""

import sys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from metacomp.core.errors import MetacompError
from metacomp.core.words import Words
from metacomp.kernels.base import Kernel, Scorer, number_words


class LevenshteinKernel(Kernel):
    unrelated = -np.inf

    def scorer(self, items: Sequence[Words]) -> Scorer:
        strings = as_code_points(items)

        def score(rows: np.ndarray) -> np.ndarray:
            distances = cdist([strings[row] for row in rows], strings, scorer=Levenshtein.distance, dtype=np.float32)
            return np.subtract(0, distances, out=distances)

        return score


def as_code_points(items: Sequence[Words]) -> list[str]:
    """Spell each word as one character, which puts rapidfuzz on its vectorised path."""
    ids, offsets = number_words(items)
    if ids.max(initial=0) > sys.maxunicode:
        raise MetacompError(f"The Levenshtein kernel takes {sys.maxunicode:,} different words. Use kernel=string.")
    text = "".join(map(chr, ids.tolist()))
    return [text[start:stop] for start, stop in pairwise(offsets)]
