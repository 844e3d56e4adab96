"""The ways to split a rule: a span of its source and a piece of its target become a child, and leave a slot."""

from collections.abc import Iterator
from typing import NamedTuple

from metacomp.core.brackets import is_balanced
from metacomp.datamodules.grammar.brackets import Brackets
from metacomp.datamodules.grammar.rules import MOST_SLOTS, Derivation, Rule, count_slots, is_slot, open_slot, renumbered

MOST_WORDS_BESIDE = 4
"""Target words that a child may have to the left of its slots, and to the right."""
LONGEST_PHRASE = 2
LONGEST_PHRASE_TRANSLATION = 3
"""A child with no slot has at most so many source words, and so many target words."""

NEW_SLOT = chr(MOST_SLOTS - 1)


class Split(NamedTuple):
    parent: Rule
    child: Rule
    slot: int
    """The parent's slot that the child fills."""

    def derivation(self) -> Derivation:
        """The rule that was split, from its two parts."""
        slots = [open_slot(number) for number in range(self.parent.slots + self.child.slots - 1)]
        end = self.slot + self.child.slots
        child = Derivation(self.child, tuple(slots[self.slot : end]))
        return Derivation(self.parent, (*slots[: self.slot], child, *slots[end:]))


def splits_of(rule: Rule, brackets: Brackets) -> Iterator[Split]:
    """Neither part is a bare slot. Every occurrence of the child's target is cut out."""
    source, target = rule
    phrases = [piece for piece in _phrases(target) if is_balanced(piece, brackets)]
    pieces_of_slots: dict[str, list[tuple[str, str]]] = {"": [(p, target.replace(p, NEW_SLOT)) for p in phrases]}
    for start in range(len(source)):
        slots_before, slots = count_slots(source[:start]), ""
        for end in range(start + 1, len(source) + 1):
            span = source[start:end]
            slots += span[-1] if is_slot(span[-1]) else ""
            if span in (source, slots[:1]) or (not slots and len(span) > LONGEST_PHRASE):
                continue
            if slots not in pieces_of_slots:
                pieces_of_slots[slots] = list(_pieces_around(slots, target, brackets))
            rest_of_source = source[:start] + NEW_SLOT + source[end:]
            for piece, rest in pieces_of_slots[slots]:
                yield Split(renumbered(rest_of_source, rest), renumbered(span, piece), slots_before)


def _phrases(target: str) -> list[str]:
    sizes = range(1, LONGEST_PHRASE_TRANSLATION + 1)
    pieces = (target[start : start + size] for size in sizes for start in range(len(target) - size + 1))
    return [piece for piece in dict.fromkeys(pieces) if not count_slots(piece)]


def _pieces_around(slots: str, target: str, brackets: Brackets) -> Iterator[tuple[str, str]]:
    """Each piece of the target that has these slots and no other, with what is left when it is cut out."""
    first = min(map(target.index, slots))
    starts = [first]
    while starts[-1] > max(0, first - MOST_WORDS_BESIDE) and not is_slot(target[starts[-1] - 1]):
        starts.append(starts[-1] - 1)

    ends, missing, words_after = [], set(slots), 0
    for place in range(first, len(target)):
        symbol = target[place]
        if is_slot(symbol) and symbol not in slots:
            break
        missing.discard(symbol)
        words_after = 0 if is_slot(symbol) else words_after + 1
        if not missing and words_after <= MOST_WORDS_BESIDE:
            ends.append(place + 1)

    for start in starts:
        for end in ends:
            piece = target[start:end]
            rest = target.replace(piece, NEW_SLOT)
            if not any(slot in rest for slot in slots) and is_balanced(piece, brackets):
                yield piece, rest
