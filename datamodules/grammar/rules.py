"""Rules and derivations. Each word and each slot is one character, so that Python's string methods do the matching."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from metacomp.core.words import Words

MOST_SLOTS = 256
FIRST_WORD = chr(MOST_SLOTS)
"""The characters below this one are slots, numbered from 0 in the order of the source."""
UNKNOWN = FIRST_WORD
"""Stands for any word that training did not show."""


def is_slot(symbol: str) -> bool:
    return symbol < FIRST_WORD


def count_slots(text: str) -> int:
    return sum(symbol < FIRST_WORD for symbol in text)


class Rule(NamedTuple):
    """A slot stands once in the source, and once or more in the target. An example is a rule with no slot."""

    source: str
    target: str

    @property
    def slots(self) -> int:
        return count_slots(self.source)


def renumbered(source: str, target: str) -> Rule:
    """The rule with its slots numbered in the order of the source."""
    slots = [ord(symbol) for symbol in source if symbol < FIRST_WORD]
    numbers = dict(zip(slots, range(len(slots)), strict=True))
    return Rule(source.translate(numbers), target.translate(numbers))


class Derivation(NamedTuple):
    """A rule, and what fills each of its slots."""

    rule: Rule
    children: tuple["Derivation", ...] = ()

    def source(self) -> str:
        return self.rule.source.translate([child.source() for child in self.children])

    def target(self) -> str:
        return self.rule.target.translate([child.target() for child in self.children])

    def target_length(self) -> int:
        """Without writing the target out. Rules that repeat a slot can make it astronomically long."""
        lengths = [child.target_length() for child in self.children]
        return sum(lengths[ord(symbol)] if is_slot(symbol) and lengths else 1 for symbol in self.rule.target)

    def gives(self, target: str) -> bool:
        return self.target_length() == len(target) and self.target() == target

    def rules(self) -> Iterator[Rule]:
        yield self.rule
        for child in self.children:
            yield from child.rules()


def open_slot(number: int) -> Derivation:
    """A slot that is left unfilled, in the derivation of a rule from other rules."""
    return Derivation(Rule(chr(number), chr(number)))


class Alphabet:
    """The words of one side, each as a character."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._characters = {word: chr(number) for number, word in enumerate(self.words, ord(UNKNOWN) + 1)}

    @classmethod
    def learn(cls, sentences: Iterable[Words]) -> "Alphabet":
        """Frequent words come first. Spelling only settles ties."""
        counts = Counter(word for sentence in sentences for word in sentence)
        return cls(sorted(counts, key=lambda word: (-counts[word], word)))

    def __len__(self) -> int:
        """One more than the highest character's number."""
        return ord(UNKNOWN) + 1 + len(self.words)

    def encode(self, words: Iterable[str]) -> str:
        return "".join([self._characters.get(word, UNKNOWN) for word in words])

    def word(self, character: str) -> str:
        return "?" if character == UNKNOWN else self.words[ord(character) - ord(UNKNOWN) - 1]

    def decode(self, text: str) -> Words:
        return tuple(map(self.word, text))
