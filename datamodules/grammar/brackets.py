"""Finding the target words that behave as brackets, however they are spelt. A language need not have any."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from metacomp.core.brackets import is_balanced

SAMPLE = 2_000
CANDIDATES = 12
BALANCED_SHARE = 0.9
LEAST_SHARE_OF_TARGETS = 0.1

Brackets = dict[str, str]
"""The closing word of each opening word."""


def find_brackets(targets: Sequence[str]) -> Brackets:
    """Pairs of frequent words that nest within themselves, and are balanced in nearly all targets that have either."""
    sample = targets[:: max(1, len(targets) // SAMPLE)]
    counts = Counter(word for target in sample for word in target)
    frequent = sorted(counts, key=lambda word: (-counts[word], word))[:CANDIDATES]
    brackets: Brackets = {}
    for opening, closing in sorted(permutations(frequent, 2), key=lambda pair: -_width(sample, *pair)):
        if {opening, closing} & {*brackets, *brackets.values()}:
            continue
        having = [target for target in sample if opening in target or closing in target]
        balanced = [target for target in having if is_balanced(target, brackets | {opening: closing})]
        common = len(having) >= LEAST_SHARE_OF_TARGETS * len(sample)
        if common and len(balanced) >= BALANCED_SHARE * len(having) and _nests(balanced, opening, closing):
            brackets[opening] = closing
    return brackets


def _width(targets: Sequence[str], opening: str, closing: str) -> int:
    """How much the pair encloses. A bracket encloses more than a separator that comes as often as it does."""
    return sum(max(0, target.rfind(closing) - target.find(opening)) for target in targets if opening in target)


def _nests(targets: Sequence[str], opening: str, closing: str) -> bool:
    return any(opening * 2 in "".join(word for word in target if word in (opening, closing)) for target in targets)
