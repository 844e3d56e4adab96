"""An index of every (fragment, template) of a corpus, by hash, so that GECA never compares pairs of examples."""

from collections import Counter
from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import numba
import numpy as np

from metacomp.core.errors import MetacompError
from metacomp.core.words import Words
from metacomp.kernels.base import number_words

SEPARATOR = " "  # Between source and target. No word is a space.
MAX_TEMPLATES = 40_000_000


class TemplateIndex(NamedTuple):
    """One row for each way to cut a fragment out of a sequence."""

    owners: np.ndarray
    """The sequence."""
    fragments: np.ndarray
    """(rows, count): numbers in `spans`, in order of first occurrence, padded with -1."""
    templates: np.ndarray
    """A 64-bit hash of what is left."""
    two_sided: np.ndarray
    """Whether both the source and the target have a hole."""
    spans: list[Words]


def index_templates(sequences: Sequence[Words], size: int, count: int, max_frequency: int | None) -> TemplateIndex:
    """The spans of one fragment share no word, so they never overlap and can be cut in any order."""

    def spans_of(words: Words) -> list[tuple[int, Words]]:
        places = ((start, n) for start in range(len(words)) for n in range(1, min(size, len(words) - start) + 1))
        return [(start, span) for start, n in places if SEPARATOR not in (span := words[start : start + n])]

    frequency = Counter(span for words in sequences for _, span in spans_of(words))
    numbers = {span: n for n, span in enumerate(s for s, seen in frequency.items() if seen <= (max_frequency or seen))}
    candidates, most = [], 0
    for words in sequences:
        first = {}
        for start, span in spans_of(words):
            if span in numbers and span not in first:
                first[span] = numbers[span], start, len(span)
        candidates.append(np.array(list(first.values()), np.int64).reshape(-1, 3))
        if (most := most + sum(comb(len(first), n) for n in range(1, count + 1))) > MAX_TEMPLATES:
            raise MetacompError(
                f"GECA would index more than its limit of {MAX_TEMPLATES:,} templates. Lower augment.size or "
                "augment.count, or set augment.max_length or augment.max_frequency."
            )

    fragments, templates = np.full((most, count), -1, np.int32), np.empty(most, np.uint64)
    owners, two_sided, rows = np.empty(most, np.int32), np.empty(most, bool), 0
    ids, offsets = number_words(sequences)
    for owner, (words, spans) in enumerate(zip(sequences, candidates, strict=True)):
        sequence, middle = ids[offsets[owner] : offsets[owner + 1]], words.index(SEPARATOR)
        added = _cut_all(sequence, middle, spans, fragments[rows:], templates[rows:], two_sided[rows:])
        owners[rows : rows + added] = owner
        rows += added
    return TemplateIndex(owners[:rows], fragments[:rows], templates[:rows], two_sided[:rows], list(numbers))


@numba.njit(cache=True)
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
