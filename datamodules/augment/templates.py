"""An index of every fragment and template of a corpus, by hash, so that GECA never compares pairs of examples.

A sequence is an example's source and target, joined by `SEPARATOR`. A span is a few words in a row, and a fragment is
a set of spans. A template is what is left of a sequence when a fragment is cut out, with a hole for each span.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from metacomp.core.compiled import compiled
from metacomp.core.errors import BadSettings
from metacomp.core.words import Words
from metacomp.kernels.base import number_words

SEPARATOR = " "  # Between source and target. No word is a space.
MAX_TEMPLATES = 40_000_000


class TemplateIndex(NamedTuple):
    """One row for each way to cut a fragment out of a sequence."""

    owners: np.ndarray
    """The number of the sequence."""
    fragments: np.ndarray
    """(rows, count): numbers in `spans`, in order of first occurrence, padded with -1."""
    templates: np.ndarray
    """A 64-bit hash of the template."""
    two_sided: np.ndarray
    """Whether both the source and the target have a hole."""
    spans: list[Words]


def index_templates(sequences: Sequence[Words], size: int, count: int, max_frequency: int | None) -> TemplateIndex:
    """Index all fragments of up to `count` spans, each of up to `size` words.

    The spans of one fragment share no word, so they never overlap and can be cut in any order.
    """
    frequency = Counter(span for words in sequences for _, span in _spans_of(words, size))
    allowed = [span for span, times in frequency.items() if not max_frequency or times <= max_frequency]
    span_numbers = {span: number for number, span in enumerate(allowed)}

    span_tables = []
    most_rows = 0
    for words in sequences:
        table = _span_table(words, size, span_numbers)
        span_tables.append(table)
        most_rows += sum(comb(len(table), chosen) for chosen in range(1, count + 1))
        if most_rows > MAX_TEMPLATES:
            raise BadSettings(
                f"GECA would index more than its limit of {MAX_TEMPLATES:,} templates. Lower augment.size or "
                "augment.count, or set augment.max_length or augment.max_frequency."
            )

    owners = np.empty(most_rows, np.int32)
    fragments = np.full((most_rows, count), -1, np.int32)
    templates = np.empty(most_rows, np.uint64)
    two_sided = np.empty(most_rows, bool)
    ids, offsets = number_words(sequences)
    rows = 0
    for owner, (words, table) in enumerate(zip(sequences, span_tables, strict=True)):
        word_ids = ids[offsets[owner] : offsets[owner + 1]]
        middle = words.index(SEPARATOR)
        added = _cut_all(word_ids, middle, table, fragments[rows:], templates[rows:], two_sided[rows:])
        owners[rows : rows + added] = owner
        rows += added
    return TemplateIndex(owners[:rows], fragments[:rows], templates[:rows], two_sided[:rows], allowed)


def _spans_of(words: Words, size: int) -> Iterator[tuple[int, Words]]:
    """Each span of up to `size` words that lies within the source or within the target, with its start."""
    for start in range(len(words)):
        last_stop = min(start + size, len(words))
        for stop in range(start + 1, last_stop + 1):
            span = words[start:stop]
            if SEPARATOR not in span:
                yield start, span


def _span_table(words: Words, size: int, span_numbers: Mapping[Words, int]) -> np.ndarray:
    """(spans, 3): for each span of the sequence that may be cut, its number, its first start and its length."""
    rows = {}
    for start, span in _spans_of(words, size):
        if span in span_numbers and span not in rows:
            rows[span] = span_numbers[span], start, len(span)
    return np.array(list(rows.values()), np.int64).reshape(-1, 3)


@compiled
def _cut_all(
    words: np.ndarray,
    middle: int,
    spans: np.ndarray,
    fragments: np.ndarray,
    templates: np.ndarray,
    two_sided: np.ndarray,
) -> int:
    """Walk the sets of spans depth first. `cut[d]` is the sequence with d spans cut out, each leaving a negative id."""
    count = fragments.shape[1]
    cut, lengths = np.empty((count + 1, len(words)), np.int64), np.full(count + 1, len(words))
    cut[0] = words
    chosen, depth, rows = np.full(count, -1), 0, 0
    while depth >= 0:
        chosen[depth] += 1
        if chosen[depth] >= len(spans):
            depth -= 1
            continue
        _, start, length = spans[chosen[depth]]
        span = words[start : start + length]
        clash = False
        for earlier in chosen[:depth]:
            for word in words[spans[earlier, 1] : spans[earlier, 1] + spans[earlier, 2]]:
                clash |= word in span
        if clash:
            continue

        before, after = cut[depth, : lengths[depth]], cut[depth + 1]
        i, size, sides, side, code = 0, 0, 0, 1, np.uint64(0)
        while i < len(before):
            matched = 0
            while matched < length and i + matched < len(before) and before[i + matched] == span[matched]:
                matched += 1
            after[size] = -1 - depth if matched == length else before[i]
            i += length if matched == length else 1
            side = 2 if after[size] == words[middle] else side
            sides |= side if after[size] < 0 else 0
            code = (code ^ np.uint64(after[size] + count + 1)) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(29)
            size += 1
        lengths[depth + 1], templates[rows], two_sided[rows] = size, code, sides == 3
        fragments[rows, : depth + 1] = spans[chosen[: depth + 1], 0]
        rows += 1
        if depth + 1 < count:
            depth += 1
            chosen[depth] = chosen[depth - 1]
    return rows
