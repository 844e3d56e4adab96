"""Okapi BM25 (Robertson & Zaragoza 2009): shared words count, and rare ones count most."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat
from scipy import sparse

from metacomp.core.words import Words, bare_words
from metacomp.kernels.base import Kernel, Scorer


class Bm25Kernel(Kernel):
    """It ignores case, and punctuation around a word. It is not symmetric: a row's item is the query."""

    unrelated = 0.0

    k1: NonNegativeFloat = 1.2
    b: Annotated[float, Field(ge=0, le=1)] = 0.75

    def scorer(self, items: Sequence[Words]) -> Scorer:
        return self.query_scorer(items, items)

    def query_scorer(self, queries: Sequence[Words], items: Sequence[Words]) -> Scorer:
        columns = {word: number for number, word in enumerate(sorted({w for item in items for w in bare_words(item)}))}
        counts, asked = _counts(items, columns), _counts(queries, columns).tocsr()
        holders, lengths = np.bincount(counts.col, minlength=len(columns)), counts.sum(1)
        rarity = np.log1p((len(items) - holders + 0.5) / (holders + 0.5))
        saturation = self.k1 * (1 - self.b + self.b * lengths / max(lengths.mean(), 1e-9))
        counts.data = rarity[counts.col] * counts.data * (self.k1 + 1) / (counts.data + saturation[counts.row])
        by_word = counts.T.tocsr()
        return lambda rows: (asked[rows] @ by_word).toarray()


def _counts(sentences: Sequence[Words], columns: dict[str, int]) -> sparse.coo_array:
    places = [
        (row, columns[word]) for row, each in enumerate(sentences) for word in bare_words(each) if word in columns
    ]
    indices = tuple(np.array(places, int).reshape(-1, 2).T)
    counts = sparse.coo_array((np.ones(len(places)), indices), shape=(len(sentences), len(columns)))
    counts.sum_duplicates()
    return counts
