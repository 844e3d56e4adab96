"""Shortening a set of rules greedily, by splitting many of them at a part that they share."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable

from metacomp.datamodules.grammar.brackets import Brackets
from metacomp.datamodules.grammar.deriving import derive
from metacomp.datamodules.grammar.rules import Derivation, Rule, count_slots, is_slot
from metacomp.datamodules.grammar.splits import Split, splits_of

Part = tuple[Rule, bool]
"""A rule, and whether it is to be the parent of its splits."""


def length(rule: Rule) -> int:
    """What it costs to write a rule down. A word costs twice as much as a slot."""
    symbols = rule.source + rule.target
    return 1 + 2 * len(symbols) - count_slots(symbols)


class RuleSet:
    """Rules, and how each rule that was given up follows from others."""

    def __init__(self, brackets: Brackets) -> None:
        self.brackets = brackets
        self.rules: dict[Rule, list[Split]] = {}
        """The present rules, each with the ways to split it."""
        self._replaced: dict[Rule, Derivation] = {}
        self._splits_with: dict[Part, dict[Rule, list[Split]]] = defaultdict(dict)
        self._promising: set[Part] = set()
        """The parts that are rules, or that leave a rule in some split. Only these are worth splitting at."""
        self._settled: set[Rule] = set()
        self._changed: set[Part] = set()
        self.splits_made = 0
        """A measure of the work so far."""

    def __contains__(self, rule: Rule) -> bool:
        return rule in self.rules or rule in self._replaced

    def add(self, rule: Rule) -> None:
        if rule in self:
            return
        self.rules[rule] = list(splits_of(rule, self.brackets))
        self.splits_made += len(self.rules[rule])
        for split in self.rules[rule]:
            for part, other in ((split.parent, True), split.child), ((split.child, False), split.parent):
                self._splits_with[part].setdefault(rule, []).append(split)
                if other in self:
                    self._promising.add(part)
                self._changed.add(part)
        for is_parent in False, True:
            parts = [(rule, is_parent)]
            for splits in self._splits_with.get((rule, is_parent), {}).values():
                parts += [(split.child, False) if is_parent else (split.parent, True) for split in splits]
            self._promising.update(parts)
            self._changed.update(parts)

    def replace(self, rule: Rule, derivation: Derivation) -> None:
        """Give a rule up, or never add it, because it follows from others."""
        self._replaced[rule] = derivation
        self._forget_splits(rule)
        self.rules.pop(rule, None)

    def settle(self, rule: Rule) -> None:
        """Keep a rule as it is from now on."""
        self._forget_splits(rule)
        self.rules[rule] = []
        self._settled.add(rule)

    def _forget_splits(self, rule: Rule) -> None:
        for split in self.rules.get(rule, []):
            for part in (split.parent, True), (split.child, False):
                self._splits_with[part].pop(rule, None)
                self._changed.add(part)

    def shorten(self) -> None:
        """Split at the part that saves the most, until none saves anything."""
        savings: dict[Part, int] = {}
        queue: list[tuple[int, int, Part]] = []
        while True:
            for part in self._changed & self._promising:
                savings[part], _ = self._plan(part)
                if savings[part] > 0:
                    heapq.heappush(queue, (-savings[part], len(part[0].source), part))
            self._changed.clear()
            while queue and -queue[0][0] != savings[queue[0][2]]:  # Its saving has changed since.
                heapq.heappop(queue)
            if not queue:
                return
            *_, best = heapq.heappop(queue)
            saving, chosen = self._plan(best)
            if saving != savings[best]:
                self._changed.add(best)
                continue
            for rule, split in chosen.items():
                self.replace(rule, split.derivation())
            for split in chosen.values():
                self.add(split.child)
                self.add(split.parent)

    def _plan(self, part: Part) -> tuple[int, dict[Rule, Split]]:
        """What splitting at a part would save, and the splits to make.

        A new part must leave a known rule at least once. Without that evidence, the grammar fills with pieces that
        are not phrases.
        """
        shared, is_parent = part
        is_known = shared in self
        saving = 0 if is_known else -length(shared)
        chosen, new_rules, evidence = {}, set(), 0
        for rule, splits in self._splits_with[part].items():
            others = [split.child if is_parent else split.parent for split in splits]
            place = next((place for place, other in enumerate(others) if other in self), 0)
            split, other = splits[place], others[place]
            if other in self:
                evidence += 1
            elif not self._may_guess(split, is_parent, is_known) or (len(splits) > 1 and not split.child.slots):
                continue
            elif other not in new_rules:
                new_rules.add(other)
                saving -= length(other)
            saving += length(rule)
            chosen[rule] = split
        only_drops_words = len(shared.target) == 1 and is_slot(shared.target)  # That fits almost anywhere.
        return (saving if is_known or evidence > only_drops_words else 0), chosen

    @staticmethod
    def _may_guess(split: Split, is_parent: bool, is_known: bool) -> bool:
        """Whether to make a split whose other part would be a new rule."""
        if not split.child.slots:
            return is_known
        return not (is_parent and is_known and len(split.child.target) == 1)

    def drop_redundant(self, uses: Counter[Rule]) -> None:
        """Give up each rule that follows from the others, the least used first."""
        for rule in sorted(self.rules, key=lambda rule: (uses[rule], -length(rule), rule)):
            if len(rule.source) > 1 and rule not in self._settled:
                others = [other for other in self.rules if other != rule]
                if derivation := derive(rule, others, uses):
                    self.replace(rule, derivation)

    def expand(self, rule: Rule, fillers: Iterable[Derivation]) -> Derivation:
        """The derivation of a known rule with these fillers, from present rules alone."""
        fillers = tuple(fillers)
        return self._fill(self._replaced[rule], fillers) if rule in self._replaced else Derivation(rule, fillers)

    def _fill(self, derivation: Derivation, fillers: tuple[Derivation, ...]) -> Derivation:
        source = derivation.rule.source
        if len(source) == 1 and is_slot(source):
            return fillers[ord(source)]
        return self.expand(derivation.rule, [self._fill(child, fillers) for child in derivation.children])
