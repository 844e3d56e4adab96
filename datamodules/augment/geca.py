"""Good-enough compositional augmentation (Andreas 2020). `templates.py` explains its terms."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from metacomp.core.compiled import compiled
from metacomp.core.files import digest
from metacomp.core.words import Words
from metacomp.datamodules.augment.base import FORMAT, Augmenter
from metacomp.datamodules.augment.templates import SEPARATOR, TemplateIndex, index_templates
from metacomp.datamodules.example import MAX_TOKENS, Example


class Geca(Augmenter):
    """Two fragments that fill the same template are interchangeable: put each into the other's templates."""

    size: Annotated[int, Field(ge=1, le=16)] = 1
    """The most words in a span."""
    count: Annotated[int, Field(ge=1, le=8)] = 2
    """The most spans in a fragment."""
    max_length: PositiveInt | None = None
    """Longer examples, source and target together, are left out."""
    max_frequency: PositiveInt | None = None
    """More frequent spans are never cut."""
    variants: PositiveInt | None = 2
    """The most new examples from one template."""
    limit: PositiveInt | None = 1_000
    """The most new examples in all."""

    def _cache_file(self, examples: Sequence[Example]) -> Path:
        if type(self) is not Geca:
            return super()._cache_file(examples)
        # For this class itself, the cache file keeps the name that the first release gave it.
        pairs = [example.texts()[:2] for example in examples]
        key = digest([FORMAT, self.model_dump(exclude={"share"}), pairs])
        return Path("geca", f"{key[:32]}.json")

    def generate(self, examples: Sequence[Example]) -> list[Example]:
        """Visit the templates in random order and take one new example from each. Repeat until there are enough."""
        sources = {example.source for example in examples}
        targets = {example.target for example in examples}
        sequences = self._sequences(examples)
        index = index_templates(sequences, self.size, self.count, self.max_frequency)
        swaps = _Swaps(index)
        rng = np.random.default_rng(self.seed)
        new: dict[Example, None] = {}  # A set that keeps its order.
        made_from: Counter[int] = Counter()  # By template.

        def is_new(example: Example) -> bool:
            if example.source in sources or example.target in targets or example in new:
                return False
            return max(len(example.source), len(example.target)) <= MAX_TOKENS

        def new_example(row: int) -> Example | None:
            """Try the swaps of this row's fragment in random order, until one gives a new example."""
            fragment = {number: index.spans[number] for number in index.fragments[row].tolist() if number >= 0}
            template = _cut(sequences[index.owners[row]], fragment)
            for swap in swaps.for_row(row, rng):
                example = _fill(template, swap, index.spans)
                if is_new(example):
                    return example
            return None

        usable_rows = np.flatnonzero(index.two_sided & swaps.possible)
        rows: Sequence[int] = rng.permutation(usable_rows)  # type: ignore[assignment]
        while len(rows):
            rows_to_revisit = []
            for row in rows:
                template_hash = int(index.templates[row])
                if made_from[template_hash] == self.variants:
                    continue
                example = new_example(row)
                if example is None:
                    continue
                new[example] = None
                if len(new) == self.limit:
                    return list(new)
                made_from[template_hash] += 1
                rows_to_revisit.append(row)
            rows = rows_to_revisit
        return list(new)

    def _sequences(self, examples: Sequence[Example]) -> list[Words]:
        """Each distinct example that is short enough, with its source and target joined."""
        joined = dict.fromkeys((*example.source, SEPARATOR, *example.target) for example in examples)
        if self.max_length is None:
            return list(joined)
        return [words for words in joined if len(words) - 1 <= self.max_length]  # The separator does not count.


class _Swaps:
    """For a fragment, the ways to replace its spans by those of a fragment that shares a template with it.

    A swap must change every span. One that keeps a span is the same as the swap of a smaller fragment.
    """

    def __init__(self, index: TemplateIndex) -> None:
        self.fragments = index.fragments
        # Each span gets a random code, and the last code is for padding. A fragment's code is the sum of its spans'
        # codes, so their order does not matter.
        span_codes = np.random.default_rng(0).integers(2**64, size=len(index.spans) + 1, dtype=np.uint64)
        self.fragment_codes = reduce(np.add, (span_codes[column] for column in index.fragments.T))

        # The rows that share their template with another fragment, sorted by template.
        by_template = np.argsort(index.templates, kind="stable")
        is_shared = _has_counterpart(index.templates[by_template], index.fragments[by_template])
        self.shared_rows = by_template[is_shared]
        self.shared_templates = index.templates[self.shared_rows]

        # The places in `shared_rows` again, sorted by the fragment's code.
        shared_codes = self.fragment_codes[self.shared_rows]
        self.places_by_code = np.argsort(shared_codes, kind="stable")
        self.sorted_codes = shared_codes[self.places_by_code]

        self.possible = np.isin(self.fragment_codes, self.sorted_codes)  # For each row, whether it has any swap.
        self.for_code = lru_cache(10_000)(self._for_code)

    def for_row(self, row: int, rng: np.random.Generator) -> Iterator[dict[int, int]]:
        """The swaps of a row's fragment, in random order. Each maps the old spans' numbers to the new ones'."""
        swaps = self.for_code(self.fragment_codes[row])
        for number in rng.permutation(len(swaps)):
            old, new = swaps[number].tolist()
            yield dict(zip(old, new, strict=True))

    def _for_code(self, code: np.uint64) -> np.ndarray:
        """(swaps, 2, count): the old spans and the new spans of each swap of the fragment with this code."""
        first = self.sorted_codes.searchsorted(code, "left")
        last = self.sorted_codes.searchsorted(code, "right")
        places = self.places_by_code[first:last]

        # Pair each of the fragment's places with every place that has the same template.
        templates = self.shared_templates[places]
        starts = self.shared_templates.searchsorted(templates, "left")
        stops = self.shared_templates.searchsorted(templates, "right")
        own_places = np.repeat(places, stops - starts)
        other_places = _joined_ranges(starts, stops)

        old = self.fragments[self.shared_rows[own_places]]
        new = self.fragments[self.shared_rows[other_places]]
        is_padding = old < 0
        changes_every_span = ((old != new) | is_padding).all(1)
        swaps = np.stack([old, new], 1)[changes_every_span]
        return np.unique(swaps, axis=0)


def _joined_ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The numbers of each `range(start, stop)`, one range after another."""
    sizes = stops - starts
    starts_in_result = np.cumsum(sizes) - sizes
    return np.repeat(starts - starts_in_result, sizes) + np.arange(sizes.sum())


@compiled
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
    """The template that is left when these spans are cut out: stretches of words, and a span's number in each hole."""
    by_first_word = {span[0]: (number, span) for number, span in spans.items()}
    template: list[Words | int] = []
    stretch_start = 0
    place = 0
    while place < len(words):
        number, span = by_first_word.get(words[place], (0, ()))
        if span and words[place : place + len(span)] == span:
            template += [words[stretch_start:place], number]
            place += len(span)
            stretch_start = place
        else:
            place += 1
    return [*template, words[stretch_start:]]


def _fill(template: list[Words | int], swap: dict[int, int], spans: Sequence[Words]) -> Example:
    """The example that a template gives when each hole takes its new span."""
    words: list[str] = []
    for part in template:
        if isinstance(part, int):
            words += spans[swap[part]]
        else:
            words += part
    middle = words.index(SEPARATOR)
    return Example(tuple(words[:middle]), tuple(words[middle + 1 :]))
