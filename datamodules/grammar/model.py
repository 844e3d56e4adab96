"""How likely each rule is in each slot, and the parser that finds a source's likeliest derivation.

A *link* is a rule in a slot.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from metacomp.datamodules.grammar.chart import NONE, RuleTable, best_parse, count_chances
from metacomp.datamodules.grammar.rules import Derivation, Rule, is_slot

LONGEST_SOURCE = 200

# The weights of a slot's own counts, of those of slots one step and three steps away, and of all rules alike.
OWN, NEAR, FAR, ANY = 0.9, 0.09, 0.009, 1e-6
REFUTATION = 3.0
"""A link's probability is divided by (1 + the chances that it missed) to this power."""

Slot = tuple[Rule, int] | None
"""A rule and the number of one of its slots, or None for the root."""
Links = Mapping[tuple[Slot, Rule], int]


class Parse(NamedTuple):
    derivation: Derivation
    score: float


def links_of(derivation: Derivation, slot: Slot = None) -> Iterator[tuple[Slot, Rule]]:
    yield slot, derivation.rule
    for number, child in enumerate(derivation.children):
        yield from links_of(child, (derivation.rule, number))


def count_links(derivations: Iterable[Derivation]) -> Counter[tuple[Slot, Rule]]:
    return Counter(link for derivation in derivations for link in links_of(derivation))


def _numbers(text: str) -> np.ndarray:
    return np.array(list(map(ord, text)), np.int64)


class RuleModel:
    def __init__(self, links: Links, alphabet_size: int, missed_chances: Links | None = None) -> None:
        """`links` counts those of the training derivations. `missed_chances` come from `refuted_by`."""
        self.links, self.alphabet_size, self.missed_chances = links, alphabet_size, missed_chances or {}
        self.uses: Counter[Rule] = Counter()
        for (_, rule), count in links.items():
            self.uses[rule] += count
        self.rules = sorted(self.uses, key=lambda rule: (-self.uses[rule], rule))
        self.slots: list[Slot] = [None, *((rule, number) for rule in self.rules for number in range(rule.slots))]
        self.rule_numbers = {rule: number for number, rule in enumerate(self.rules)}
        self.slot_numbers = {slot: number for number, slot in enumerate(self.slots)}
        self._arities = [rule.slots for rule in self.rules]

    def matrix(self, links: Links) -> sparse.csr_array:
        """(slots, rules)."""
        rows = [self.slot_numbers[slot] for slot, _ in links]
        columns = [self.rule_numbers[rule] for _, rule in links]
        return sparse.csr_array(
            (list(links.values()), (rows, columns)), (len(self.slots), len(self.rules)), dtype=float
        )

    @cached_property
    def seen(self) -> sparse.csr_array:
        """Each slot's rules, as shares of its uses."""
        return normalised_rows(self.matrix(self.links))

    @cached_property
    def scores(self) -> np.ndarray:
        """Log-probabilities (slots, rules).

        They are smoothed by a walk from a slot to its rules, to those rules' other slots, and to their rules. That lets
        a phrase that was only seen as an object be a subject.
        """
        step = self.seen @ normalised_rows(self.seen.T)  # (slots, slots)
        near = (step @ self.seen).toarray().astype(np.float32)
        step = step.astype(np.float32)
        smoothed = OWN * self.seen.toarray().astype(np.float32) + NEAR * near + FAR * (step @ (step @ near))
        scores = np.log(smoothed + ANY / max(1, len(self.rules)))
        missed = self.matrix(self.missed_chances).tocoo()
        scores[missed.row, missed.col] -= REFUTATION * np.log1p(missed.data)
        return np.ascontiguousarray(scores, np.float32)

    @cached_property
    def _table(self) -> RuleTable:
        symbols = [
            -self.slot_numbers[rule, ord(symbol)] if is_slot(symbol) else ord(symbol)
            for rule in self.rules
            for symbol in rule.source
        ]
        starts = np.cumsum([0, *(len(rule.source) for rule in self.rules)])
        # The alphabet is sorted by frequency, so a rule's highest word is its rarest.
        keys = np.array([0 if is_slot(max(rule.source)) else ord(max(rule.source)) for rule in self.rules], np.int64)
        by_key = np.argsort(keys, kind="stable")
        key_starts = keys[by_key].searchsorted(np.arange(self.alphabet_size + 1))
        return RuleTable(np.array(symbols, np.int64), starts, by_key, key_starts)

    def parse(self, source: str, scores: np.ndarray | None = None) -> Parse | None:
        if not 0 < len(source) <= LONGEST_SOURCE:
            return None
        score, numbers = best_parse(_numbers(source), self._table, self.scores if scores is None else scores)
        # From the end, each rule finds its children on the stack, first child on top.
        stack: list[Derivation] = []
        for number in reversed(numbers):
            children = [stack.pop() for _ in range(self._arities[number])]
            stack.append(Derivation(self.rules[number], tuple(children)))
        return Parse(stack[0], score) if stack else None

    def is_plausible(self, derivation: Derivation) -> bool:
        """Whether each link has some support from training, and none is refuted."""
        unsupported = np.log(2 * ANY / len(self.rules))
        return all(
            link not in self.missed_chances
            and self.scores[self.slot_numbers[link[0]], self.rule_numbers[link[1]]] > unsupported
            for link in links_of(derivation)
        )

    def refuted_by(self, sources: Iterable[str]) -> "RuleModel":
        """The model that also knows which unseen links these training sources could have used, and did not."""
        only_seen = np.where(self.seen.toarray() > 0, 0, NONE).astype(np.float32)
        chances = np.zeros(only_seen.shape, np.int32)
        for source in sources:
            if len(source) <= LONGEST_SOURCE:
                count_chances(_numbers(source), self._table, only_seen, chances)
        places = zip(*chances.nonzero(), strict=True)
        missed = {(self.slots[slot], self.rules[rule]): int(chances[slot, rule]) for slot, rule in places}
        return RuleModel(self.links, self.alphabet_size, missed)


def normalised_rows(matrix: sparse.sparray) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-30)) @ matrix)
