"""The base class of kernels, which measure how similar two examples are."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from metacomp.core.settings import Settings

Scorer = Callable[[np.ndarray], np.ndarray]
"""Takes row numbers (R,) and returns their similarities to all N items (R, N). Several threads call it at once."""


class Kernel(Settings):
    """A similarity between examples; higher is closer.

    A subclass declares its settings as fields and defines `similarity`, or `scorer` to score many pairs at once.
    """

    reads: ClassVar[Literal["source", "target", "tree", "pair"]] = "source"
    """What the items are: the source's words, the target's words, the target's `Tree`, or both sides' words."""

    unrelated: ClassVar[float | None] = None
    """The score of two items that share nothing, which are no neighbours: 0 for a cosine, -inf for a distance.

    None means 0 if some neighbours' scores are above 0 and none is below, and otherwise -inf.
    """

    version: ClassVar[int] = 1
    """Part of the cache's key. Raise it when the scores change through something other than your own Python files."""

    def similarity(self, a: Any, b: Any) -> float:
        if type(self).scorer is Kernel.scorer:
            raise NotImplementedError(f"{type(self).__name__} must define similarity or scorer")
        score = self.scorer([a, b])
        scores_of_a = score(np.array([0]))[0]
        return float(scores_of_a[1])

    def scorer(self, items: Sequence[Any]) -> Scorer:
        def score(rows: np.ndarray) -> np.ndarray:
            return np.array([[self.similarity(items[row], item) for item in items] for row in rows])

        return score

    def query_scorer(self, queries: Sequence[Any], items: Sequence[Any]) -> Scorer:
        """Like `scorer`, but the rows are new queries. Define it if a score depends on the other items."""
        score = self.scorer([*items, *queries])
        return lambda rows: score(len(items) + rows)[:, : len(items)]

    def top_scorer(self, items: Sequence[Any], groups: np.ndarray, k: int) -> Scorer:
        """Like `scorer`, but only each row's k best scores outside its own group must be right.

        A subclass may save time by giving minus infinity for the rest.
        """
        return self.scorer(items)

    def tie_scorer(self, items: Sequence[Any], groups: np.ndarray, k: int) -> Scorer:
        """Like `top_scorer`, but all the scores that tie with the k-th best must be right too."""
        return self.scorer(items)


def number_words(sequences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """The ids of all the words in one array, and the N + 1 offsets at which the sequences start and end.

    The more frequent a word is, the lower its id.
    """
    words = list(chain.from_iterable(sequences))
    frequent_first = [word for word, _ in Counter(words).most_common()]
    id_of = {word: number for number, word in enumerate(frequent_first)}
    ids = np.array([id_of[word] for word in words], np.int64)
    offsets = np.cumsum([0, *map(len, sequences)])
    return ids, offsets
