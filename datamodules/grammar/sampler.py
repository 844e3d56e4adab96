"""Drawing new derivations: new combinations of rules, and recursion deeper than training shows."""

import random
from bisect import bisect
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from scipy import sparse

from metacomp.datamodules.grammar.model import RuleModel, normalised_rows
from metacomp.datamodules.grammar.rules import Derivation, Rule, is_slot

LEAST_OVERLAP = 0.3
"""Slots share their rules if the Bhattacharyya coefficient of their counts is at least this."""
OWN_SHARE = 0.5
FLATTENING = 0.3
"""Strict rules are drawn in proportion to their probability to this power, so that rare ones come up."""
MOST_RECURSIVE_RULES = 50
REACH_STEPS = 30


class TooLong(Exception):
    pass


class _Choices:
    """A draw from each row of a matrix of weights."""

    def __init__(self, weights: sparse.csr_array) -> None:
        rows = [slice(start, end) for start, end in zip(weights.indptr, weights.indptr[1:], strict=False)]
        self.columns = [weights.indices[row].tolist() for row in rows]
        self.cumulative = [list(accumulate(weights.data[row].tolist())) for row in rows]

    def draw(self, row: int, rng: random.Random) -> int:
        cumulative = self.cumulative[row]
        return self.columns[row][bisect(cumulative, rng.random() * cumulative[-1], hi=len(cumulative) - 1)]


class Sampler:
    def __init__(self, model: RuleModel, is_strict: bool, seed: int) -> None:
        self.model, self.rng = model, random.Random(seed)
        self._slots_of = [[model.slot_numbers[rule, n] for n in range(rule.slots)] for rule in model.rules]
        self._lengths = [len(rule.source) - rule.slots for rule in model.rules]
        widened = _widened(model, is_strict)
        self._anything = _Choices(widened)
        # A deep derivation keeps to the links between phrases that training shows. Only its words are new.
        is_word = np.array([not rule.slots for rule in model.rules])
        familiar = sparse.csr_array(widened * is_word + model.seen * ~is_word) if is_strict else widened
        familiar.eliminate_zeros()
        self._familiar = _Choices(familiar)
        self._ways_down = dict(self._find_ways_down(normalised_rows(familiar)))
        self._words_left = 0

    @property
    def is_recursive(self) -> bool:
        return bool(self._ways_down)

    def plain(self, longest: int) -> Derivation | None:
        """None if it has more than `longest` words."""
        self._words_left = longest
        try:
            return self._draw(0, self._anything)
        except (TooLong, RecursionError):
            return None

    def deep(self, longest: int) -> Derivation | None:
        """With a recursive rule nested in itself, to a depth that is drawn uniformly."""
        self._words_left = longest
        rule = self.rng.choice(list(self._ways_down))
        try:
            return self._draw_towards(0, rule, self.rng.randint(2, max(2, longest // 2)))
        except (TooLong, RecursionError):
            return None

    def _draw(self, slot: int, choices: _Choices) -> Derivation:
        rule = self._take(choices.draw(slot, self.rng))
        return Derivation(self.model.rules[rule], tuple(self._draw(each, choices) for each in self._slots_of[rule]))

    def _draw_towards(self, slot: int, goal: int, times: int) -> Derivation:
        choices, reach = self._ways_down[goal]
        rule = self._take(choices.draw(slot, self.rng))
        times -= rule == goal
        slots = self._slots_of[rule]
        way_down = self.rng.choices(slots, reach[slots].tolist())[0] if times else None
        children = (
            self._draw_towards(each, goal, times) if each == way_down else self._draw(each, self._familiar)
            for each in slots
        )
        return Derivation(self.model.rules[rule], tuple(children))

    def _take(self, rule: int) -> int:
        self._words_left -= self._lengths[rule]
        if self._words_left < 0:
            raise TooLong
        return rule

    def _find_ways_down(self, probabilities: sparse.csr_array) -> Iterator[tuple[int, tuple[_Choices, np.ndarray]]]:
        """For each rule that can hold itself: choices that lead to it, and how likely each slot is to hold it."""
        rules, slots = zip(
            *[(rule, slot) for rule, each in enumerate(self._slots_of) for slot in each], (0, 0), strict=True
        )
        owns = sparse.csr_array(([1.0] * (len(rules) - 1) + [0.0], (rules, slots)), probabilities.shape[::-1])
        for goal in [rule for rule, each in enumerate(self._slots_of) if each][:MOST_RECURSIVE_RULES]:
            leads_there = np.zeros(len(self._slots_of))
            for _ in range(REACH_STEPS):
                leads_there = np.minimum(1, owns @ (probabilities @ leads_there))
                leads_there[goal] = 1
            reach = probabilities @ leads_there
            if reach[0] > 0 and reach[self._slots_of[goal]].any():
                towards = sparse.csr_array(probabilities * leads_there)
                towards.eliminate_zeros()
                yield goal, (_Choices(towards), reach)


def _widened(model: RuleModel, is_strict: bool) -> sparse.csr_array:
    """(slots, rules): each slot's own rules, and those of the slots that are like it, but none that is refuted.

    Loose rules are many and rare, so they are compared by their target side alone.
    """
    counts = model.matrix(model.links)
    slot_kinds = _kinds(model.slots if is_strict else [slot and _place_in_frame(*slot) for slot in model.slots])
    rule_kinds = _kinds(model.rules if is_strict else [_frame(rule) for rule in model.rules])
    of_kinds = normalised_rows(slot_kinds.T @ counts @ rule_kinds)
    overlap = of_kinds.sqrt() @ of_kinds.sqrt().T
    alike = normalised_rows(overlap * (overlap >= LEAST_OVERLAP))
    within_kind = normalised_rows(rule_kinds.T * counts.sum(axis=0))
    shared = slot_kinds @ alike @ of_kinds @ within_kind

    weights = sparse.csr_array(OWN_SHARE * model.seen + (1 - OWN_SHARE) * shared + _stray_words(model))
    weights = sparse.csr_array(weights - weights * (model.matrix(model.missed_chances) > 0))
    weights.eliminate_zeros()
    if not is_strict:
        return weights
    is_word = np.array([not rule.slots for rule in model.rules])
    return _flattened(weights * is_word) + _flattened(weights * ~is_word)


def _flattened(weights: sparse.sparray) -> sparse.csr_array:
    """Each row keeps its sum."""
    weights = sparse.csr_array(weights)
    return sparse.csr_array(sparse.diags_array(weights.sum(axis=1)) @ normalised_rows(weights.power(FLATTENING)))


def _stray_words(model: RuleModel) -> sparse.csr_array:
    """A word that was only seen alone may go wherever other words that were seen alone go."""
    is_word = np.array([not rule.slots for rule in model.rules])
    alone = (model.seen[[0]].toarray()[0] > 0) & is_word
    is_stray = alone & (model.seen[1:].sum(axis=0) == 0)
    placed = alone & ~is_stray
    typical = model.seen @ placed / max(1, placed.sum())
    return sparse.csr_array(typical[:, None]) @ sparse.csr_array(is_stray[None].astype(float))


def _kinds(keys: Sequence[Hashable]) -> sparse.csr_array:
    """(keys, distinct keys), with a 1 for each key."""
    numbers: dict[Hashable, int] = {}
    columns = [numbers.setdefault(key, len(numbers)) for key in keys]
    return sparse.csr_array((np.ones(len(keys)), (range(len(keys)), columns)))


def _frame(rule: Rule) -> str:
    return "".join("\0" if is_slot(symbol) else symbol for symbol in rule.target)


def _place_in_frame(rule: Rule, slot: int) -> tuple[str, int]:
    return _frame(rule), rule.target.index(chr(slot))
