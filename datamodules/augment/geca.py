"""Good-enough compositional augmentation (Andreas 2020)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from pathlib import Path
from typing import Annotated

import numba
import numpy as np
from pydantic import Field, PositiveInt

from metacomp.core.files import digest
from metacomp.core.words import Words
from metacomp.datamodules.augment.base import FORMAT, Augmenter
from metacomp.datamodules.augment.templates import SEPARATOR, TemplateIndex, index_templates
from metacomp.datamodules.example import MAX_TOKENS, Example


class Geca(Augmenter):
    """Two fragments that fill the same template are interchangeable: put each into the other's templates."""

    size: Annotated[int, Field(ge=1, le=16)] = 1
    """Words in a span."""
    count: Annotated[int, Field(ge=1, le=8)] = 2
    """Spans in a fragment."""
    max_length: PositiveInt | None = None
    """Longer examples, source and target together, are left out."""
    max_frequency: PositiveInt | None = None
    """More frequent spans are never cut."""
    variants: PositiveInt | None = 2
    """New examples from one template."""
    limit: PositiveInt = 1_000

    def _cache_file(self, examples: Sequence[Example]) -> Path:
        if type(self) is not Geca:
            return super()._cache_file(examples)
        # GECA's own examples keep the names that the first release gave them.
        key = digest([FORMAT, self.model_dump(exclude={"share"}), [example.texts()[:2] for example in examples]])
        return Path("geca", f"{key[:32]}.json")

    def generate(self, examples: Sequence[Example]) -> list[Example]:
        """Visit the templates in random order, one new example from each in turn, until there are enough."""
        sources, targets = {e.source for e in examples}, {e.target for e in examples}
        joined = dict.fromkeys((*e.source, SEPARATOR, *e.target) for e in examples)
        sequences = [words for words in joined if len(words) - 1 <= (self.max_length or len(words))]
        index = index_templates(sequences, self.size, self.count, self.max_frequency)
        swaps, rng = _Swaps(index), np.random.default_rng(self.seed)
        new: dict[Example, None] = {}
        made: Counter[int] = Counter()

        def candidates(row: int) -> Iterator[Example]:
            fragment = [number for number in index.fragments[row].tolist() if number >= 0]
            template = _cut(sequences[index.owners[row]], {number: index.spans[number] for number in fragment})
            for swap in swaps.for_row(row, rng):
                words = tuple(
                    w for part in template for w in (index.spans[swap[part]] if isinstance(part, int) else part)
                )
                middle = words.index(SEPARATOR)
                yield Example(words[:middle], words[middle + 1 :])

        def is_new(example: Example) -> bool:
            unseen = example.source not in sources and example.target not in targets and example not in new
            return unseen and max(len(example.source), len(example.target)) <= MAX_TOKENS

        rows: Sequence[int] = rng.permutation(np.flatnonzero(index.two_sided & swaps.possible))  # type: ignore[assignment]
        while len(rows):
            fruitful = []
            for row in rows:
                template = int(index.templates[row])
                if made[template] != self.variants and (example := next(filter(is_new, candidates(row)), None)):
                    new[example] = None
                    made[template] += 1
                    fruitful.append(row)
                    if len(new) == self.limit:
                        return list(new)
            rows = fruitful
        return list(new)


class _Swaps:
    """For a fragment, the ways to replace its spans by those of a fragment that shares a template with it.

    A swap that leaves one span as it is does what the swap of the others does alone, so it is left out.
    """

    def __init__(self, index: TemplateIndex) -> None:
        codes = np.random.default_rng(0).integers(2**64, size=len(index.spans) + 1, dtype=np.uint64)
        self.fragments = index.fragments
        # A sum of random codes names a fragment's set of spans, whatever their order.
        self.sets = reduce(np.add, (codes[column] for column in index.fragments.T))

        order = np.argsort(index.templates, kind="stable")
        self.shared = order[_has_counterpart(index.templates[order], index.fragments[order])]
        self.templates = index.templates[self.shared]
        self.by_set = np.argsort(self.sets[self.shared], kind="stable")
        self.shared_sets = self.sets[self.shared][self.by_set]
        self.possible = np.isin(self.sets, self.shared_sets)
        self.of_set = lru_cache(10_000)(self._of_set)

    def for_row(self, row: int, rng: np.random.Generator) -> Iterator[dict[int, int]]:
        swaps = self.of_set(self.sets[row])
        for number in rng.permutation(len(swaps)):
            yield dict(zip(*swaps[number].tolist(), strict=True))

    def _of_set(self, code: np.uint64) -> np.ndarray:
        """(swaps, 2, count): old spans and new."""
        places = self.by_set[self.shared_sets.searchsorted(code) : self.shared_sets.searchsorted(code, "right")]
        starts, stops = (self.templates.searchsorted(self.templates[places], side) for side in ("left", "right"))
        sizes = stops - starts
        others = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        old, new = self.fragments[self.shared[np.repeat(places, sizes)]], self.fragments[self.shared[others]]
        return np.unique(np.stack([old, new], 1)[((old != new) | (old < 0)).all(1)], axis=0)


@numba.njit(cache=True)
def _has_counterpart(sorted_templates: np.ndarray, fragments: np.ndarray) -> np.ndarray:
    """Whether another row has this one's template, and another span in every hole."""
    found, first = np.zeros(len(fragments), np.bool_), 0
    for row, template in enumerate(sorted_templates):
        other = first = first if sorted_templates[first] == template else row
        while not found[row] and other < len(fragments) and sorted_templates[other] == template:
            found[row] = True
            for hole in range(fragments.shape[1]):
                found[row] &= fragments[row, hole] != fragments[other, hole] or fragments[row, hole] < 0
            other += 1
    return found


def _cut(words: Words, spans: dict[int, Words]) -> list[Words | int]:
    """The template: words, and the numbers of the spans that stood between them."""
    starts = {span[0]: (number, span) for number, span in spans.items()}
    template: list[Words | int] = []
    i = kept = 0
    while i < len(words):
        number, span = starts.get(words[i], (0, ()))
        if span and words[i : i + len(span)] == span:
            template += [words[kept:i], number]
            i = kept = i + len(span)
        else:
            i += 1
    return [*template, words[kept:]]
