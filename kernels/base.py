"""What a kernel is."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from metacomp.core.settings import Settings

Scorer = Callable[[np.ndarray], np.ndarray]
"""Row numbers (R,) in, their similarities to all N items (R, N) out. Called from several threads at once."""


class Kernel(Settings):
    """A similarity between examples; higher is closer.

    A subclass declares its settings as fields and defines `similarity`, or `scorer` to score many pairs at once.
    """

    reads: ClassVar[Literal["source", "target", "tree"]] = "source"
    """What the items are: the source's words, the target's words, or the target's `Tree`."""

    version: ClassVar[int] = 1
    """Part of the cache's key. Raise it when the scores change through something other than your own Python files."""

    def similarity(self, a: Any, b: Any) -> float:
        if type(self).scorer is Kernel.scorer:
            raise NotImplementedError(f"{type(self).__name__} must define similarity or scorer")
        return float(self.scorer([a, b])(np.array([0]))[0, 1])

    def scorer(self, items: Sequence[Any]) -> Scorer:
        return lambda rows: np.array([[self.similarity(items[row], item) for item in items] for row in rows])

    def top_scorer(self, items: Sequence[Any], groups: np.ndarray, k: int) -> Scorer:
        """Like `scorer`, but free to give minus infinity to all but a row's k best from other groups."""
        return self.scorer(items)


def number_words(sequences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """All the words as ids end to end, frequent words lowest, and the N + 1 offsets of the sequences."""
    words = list(chain.from_iterable(sequences))
    ids = {word: number for number, (word, _) in enumerate(Counter(words).most_common())}
    return np.array([ids[word] for word in words], np.int64), np.cumsum([0, *map(len, sequences)])
