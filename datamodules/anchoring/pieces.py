"""Cutting words into the pieces that targets copy: `5pm?` into `5`, `pm` and `?`, but `M0` not at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import combinations, groupby

from metacomp.core.words import Words
from metacomp.datamodules.example import Example

# Thai and Lao, Myanmar, Khmer, kana, and Chinese characters.
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
LETTER, DIGIT, UNSPACED = "a", "0", "u"
MOST_RUNS = 12


def kind_of(character: str) -> str:
    """A letter, a digit, a character of a script without spaces, or else the character itself."""
    if UNSPACED_SCRIPT.match(character):
        return UNSPACED
    return {"L": LETTER, "M": LETTER, "N": DIGIT}.get(unicodedata.category(character)[0], character)


@lru_cache(2**16)
def runs(word: str) -> Words:
    """The smallest pieces: each run of letters or of digits, and each other character."""
    found: list[str] = []
    for kind, group in groupby(word, kind_of):
        characters = list(group)
        found += ["".join(characters)] if kind in (LETTER, DIGIT) else characters
    return tuple(found)


def seams(of_word: Words) -> list[str]:
    """A name for each place between two runs: the kinds that meet there, and whether only punctuation is beyond it."""
    kinds = [kind_of(run[0]) for run in of_word]
    names = []
    for place in range(1, len(kinds)):
        is_inside = all({LETTER, DIGIT} & set(side) for side in (kinds[:place], kinds[place:]))
        names.append(kinds[place - 1] + kinds[place] + ("" if is_inside else " at an end"))
    return names


def is_usually_kept(seam: str) -> bool:
    """Unless train shows otherwise, `R2D2` and `O'Neil` stay whole, and punctuation at an end is cut off."""
    return len(seam) == 2 and UNSPACED not in seam


def cut(word: str, unusual_seams: Collection[str]) -> Words:
    first, *rest = of_word = runs(word)
    pieces = [first]
    for seam, run in zip(seams(of_word), rest, strict=True):
        if is_usually_kept(seam) != (seam in unusual_seams):
            pieces[-1] += run
        else:
            pieces.append(run)
    return tuple(pieces)


def learn_unusual_seams(pairs: Iterable[Example]) -> set[str]:
    """A seam is kept if copied words span it more often than they end at it. A script without spaces is always cut."""
    votes: Counter[str] = Counter()
    for pair in pairs:
        target = {word.casefold() for word in pair.target}
        for word in pair.source:
            for seam, vote in _votes(runs(word), target):
                votes[seam] += vote
    return {
        seam for seam, balance in votes.items() if (balance > 0) != is_usually_kept(seam) and UNSPACED not in seam[:2]
    }


def _votes(of_word: Words, target: set[str]) -> Iterator[tuple[str, int]]:
    if not 1 < len(of_word) <= MOST_RUNS:
        return
    stretches = combinations(range(len(of_word) + 1), 2)
    copied = [(start, end) for start, end in stretches if "".join(of_word[start:end]).casefold() in target]
    for place, seam in enumerate(seams(of_word), 1):
        if any(start < place < end for start, end in copied):
            yield seam, 1
        elif any(place in stretch for stretch in copied):
            yield seam, -1
