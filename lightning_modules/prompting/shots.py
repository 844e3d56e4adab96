"""Choosing the training examples that go into a source's prompt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from metacomp.core.files import digest
from metacomp.core.words import Words, bare_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.templates import copied_words, template
from metacomp.kernels.base import Kernel

ROWS_AT_ONCE = 32


class Shots:
    """A source's examples depend on train, the seed and that source alone. With no kernel, they are random."""

    def __init__(self, examples: Sequence[Example], count: int, kernel: Kernel | None, cover: bool, seed: int) -> None:
        distinct = sorted({(example.source, example.target) for example in examples})
        shuffled = np.random.default_rng(seed).permutation(len(distinct))  # This settles ties.
        self.examples = [Example(*distinct[number]) for number in shuffled]
        self.count, self.kernel, self.cover, self.seed = count, kernel, cover, seed
        self._holding: dict[str, list[int]] = defaultdict(list)
        for number, example in enumerate(self.examples if cover else []):
            for word in set(bare_words(example.source)):
                self._holding[word].append(number)
        self._values = copied_words(self.examples) if cover else set()

    def choose(self, sources: Sequence[Words]) -> list[list[Example]]:
        """For each source, the most useful first."""
        if not self.count:
            return [[] for _ in sources]
        chosen = []
        for source, scores in zip(sources, self._scores(sources), strict=True):
            nearest = np.argsort(-scores, kind="stable")
            first = self._covering(source, scores) if self.cover else []
            numbers = list(dict.fromkeys([*first, *nearest[: self.count].tolist()]))[: self.count]
            chosen.append([self.examples[number] for number in numbers])
        return chosen

    def _scores(self, sources: Sequence[Words]) -> Iterator[np.ndarray]:
        if self.kernel is None:
            for source in sources:
                yield np.random.default_rng([self.seed, int(digest(source), 16)]).random(len(self.examples))
            return
        score = self.kernel.query_scorer(sources, [example.source for example in self.examples])
        for start in range(0, len(sources), ROWS_AT_ONCE):
            yield from score(np.arange(start, min(start + ROWS_AT_ONCE, len(sources))))

    def _covering(self, source: Words, scores: np.ndarray) -> list[int]:
        """For each word that is not yet covered, rarest first, the nearest example that has it and a new template.

        When all are covered, it starts again (Levy, Bogin & Berant 2023).
        """
        words = [word for word in dict.fromkeys(bare_words(source)) if word in self._holding]
        words.sort(key=lambda word: len(self._holding[word]))
        candidates = {word: self._nearest_first(self._holding[word], scores) for word in words}
        by_template: dict[object, int] = {}
        found_some = True
        while found_some and len(by_template) < self.count:
            covered: set[str] = set()
            for word in words:
                for number in candidates[word] if word not in covered else ():
                    example = self.examples[number]
                    if (key := template(example, None, self._values)) not in by_template:
                        by_template[key] = number
                        covered.update(bare_words(example.source))
                        break
            found_some = bool(covered)
        return list(by_template.values())

    @staticmethod
    def _nearest_first(numbers: list[int], scores: np.ndarray) -> Iterator[int]:
        for place in np.argsort(-scores[numbers], kind="stable"):
            yield numbers[place]
