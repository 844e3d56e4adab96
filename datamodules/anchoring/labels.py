"""The labels that the network can write, and the little that it remembers of those that it has written."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from metacomp.datamodules.anchoring.reader import MOST_SLOTS, Reader
from metacomp.datamodules.segmenters import GLUE

NAME_PART = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+")  # As `last`, `Modified` and `2` in `lastModified_2`.
END = 0
"""The label that ends a target."""

# What is remembered of a token: its label, numbered from `KINDS`, or for a copied piece only one of these.
NOTHING, LOWER, CAPITAL, DIGITS, OTHER = range(KINDS := 5)


class Place(NamedTuple):
    """Where the next token stands in the tree."""

    parent: int = NOTHING
    sibling: int = NOTHING
    """The latest label among them. Copied pieces and separators do not count."""
    last: int = NOTHING
    """The token before it, closing brackets apart."""
    slot: int = 0
    """Its number among its siblings, from 1, if the parent has slots."""
    earlier: frozenset[int] = frozenset()
    """The labels among its siblings so far."""
    closing: str = ""
    """The bracket that would close its parent."""
    depth: int = 0
    outer: "Place | None" = None


class Labels:
    """The first `staying` labels have no anchor of their own: the end, glue, closing brackets and separators."""

    def __init__(self, reader: Reader, target_tokens: Sequence[str]) -> None:
        self.reader = reader
        staying = ["", GLUE, *sorted(reader.lexicon.staying)]
        self.staying = len(staying)
        self.texts = list(dict.fromkeys([*staying, *filter(reader.is_label, target_tokens)]))
        self.ids = {text: number for number, text in enumerate(self.texts)}

    def __len__(self) -> int:
        return len(self.texts)

    def parts(self) -> list[list[int]]:
        """For each label, the numbers of its words and of their parts. Labels that share some learn together."""
        numbers: dict[str, int] = {}
        named = [dict.fromkeys([*text.split(), *NAME_PART.findall(text)]) for text in self.texts]
        return [[numbers.setdefault(part, len(numbers)) for part in parts] for parts in named]

    def memory_of(self, token: str) -> int:
        if token in self.ids and token not in self.reader.lexicon.copied:
            return KINDS + self.ids[token]
        if token[0].isalpha():
            return CAPITAL if token[0].isupper() else LOWER
        return DIGITS if token[0].isdigit() else OTHER

    def after(self, place: Place, token: str) -> Place:
        """The place that follows, once this token is written."""
        depth = self.reader.depth(token)
        if depth < 0:
            return (place.outer or place)._replace(last=place.last)
        memory = self.memory_of(token)
        is_anchored_label = memory >= KINDS + self.staying
        earlier = place.earlier | {memory - KINDS} if is_anchored_label else place.earlier
        sibling = memory if is_anchored_label else place.sibling
        slot = place.slot and min(place.slot + 1, MOST_SLOTS + 1)
        beside = Place(place.parent, sibling, memory, slot, earlier, place.closing, place.depth, place.outer)
        if depth == 0:
            return beside
        brackets = self.reader.lexicon.brackets
        closing = next(brackets[each] for each in token if each in brackets)
        first_slot = int(token in self.reader.lexicon.with_slots)
        return Place(memory, NOTHING, memory, first_slot, frozenset(), closing, place.depth + 1, beside)
