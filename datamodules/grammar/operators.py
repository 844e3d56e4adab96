"""Telling a word of a large class from an operator, which behaves like few other words.

An operator may have a translation of its own. But it belongs inside its rule, where the parser can see how
tightly it binds.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from metacomp.datamodules.grammar.lexicon import Lexicon
from metacomp.datamodules.grammar.rules import Rule

FEWEST_EXAMPLES = 8
MOST_WORDS = 300
MOST_CONTEXTS = 500
REACH = 2
ALIKE = 1.5
"""Two words are alike if chi-square over its degrees of freedom is below this."""


def count_lookalikes(examples: Sequence[Rule], lexicon: Lexicon) -> dict[str, int]:
    """For each word that is frequent enough to tell: how many others have the same surroundings, on both sides."""
    contexts: dict[str, Counter[tuple[int, int, str]]] = defaultdict(Counter)
    occurrences: Counter[str] = Counter()
    for source, target in examples:
        for place, word in enumerate(source):
            start = target.find(lexicon[word]) if word in lexicon else -1
            if start >= 0:
                occurrences[word] += 1
                contexts[word].update(_surroundings(0, source, place, place + 1))
                contexts[word].update(_surroundings(1, target, start, start + len(lexicon[word])))
    words = [word for word, count in occurrences.most_common(MOST_WORDS) if count >= FEWEST_EXAMPLES]
    totals = sum((contexts[word] for word in words), Counter[tuple[int, int, str]]())
    columns = [context for context, _ in totals.most_common(MOST_CONTEXTS)]
    counts = np.array([[contexts[word][context] for context in columns] for word in words], float)
    sizes = np.array([occurrences[word] for word in words], float)[:, None]

    lookalikes = {}
    for word, own, size in zip(words, counts, sizes, strict=True):
        both, share = own + counts, size / (size + sizes)
        terms = (own - share * both) ** 2 / np.maximum(both * share * (1 - share), 1e-9)
        chi_square = terms.sum(1) / np.maximum((both > 0).sum(1), 1)
        lookalikes[word] = int((chi_square < ALIKE).sum()) - 1
    return lookalikes


def _surroundings(side: int, text: str, start: int, end: int) -> list[tuple[int, int, str]]:
    """The words near a span. Past either end of the text the word is empty."""
    before = [(side, -step, text[start - step] if start >= step else "") for step in range(1, REACH + 1)]
    return before + [(side, step, text[end + step - 1 : end + step]) for step in range(1, REACH + 1)]
