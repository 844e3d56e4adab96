"""Finding a derivation that has both a given source and a given target."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from metacomp.datamodules.grammar.rules import Derivation, Rule, is_slot, open_slot

MOST_ATTEMPTS = 20_000


class _Found(NamedTuple):
    end: int
    target: str
    cost: float
    derivation: Derivation


def derive(goal: Rule, rules: Iterable[Rule], uses: Counter[Rule]) -> Derivation | None:
    """The derivation with the most used rules, or None if none is found. The goal's own slots are left open."""
    source, target = goal
    source_words, target_words = set(source), set(target)
    usable = [
        rule
        for rule in rules
        if len(rule.source) <= len(source)
        and all(is_slot(word) or word in source_words for word in rule.source)
        and all(is_slot(word) or word in target_words for word in rule.target)
    ]
    costs = {rule: 1 / math.log(2 + uses[rule]) for rule in usable}
    starting_at: dict[int, list[_Found]] = defaultdict(list)  # Only what is a piece of the target is kept.
    attempts = 0

    def matches(pattern: str, start: int, end: int) -> Iterator[tuple[_Found, ...]]:
        nonlocal attempts
        attempts += 1
        if not pattern:
            yield from [()] if start == end else []
        elif not is_slot(pattern[0]):
            if start < end and source[start] == pattern[0]:
                yield from matches(pattern[1:], start + 1, end)
        elif attempts < MOST_ATTEMPTS:
            for child in starting_at[start]:
                if child.end + len(pattern) - 1 <= end:
                    yield from ((child, *rest) for rest in matches(pattern[1:], child.end, end))

    for start in reversed(range(len(source))):
        if is_slot(source[start]):
            starting_at[start].append(_Found(start + 1, source[start], 0, open_slot(ord(source[start]))))
        here = [rule for rule in usable if is_slot(rule.source[0]) or rule.source[0] == source[start]]
        for end in range(start + 1, len(source) + 1):
            best: dict[str, _Found] = {}
            for rule in here:
                if len(rule.source) > end - start or not (
                    is_slot(rule.source[-1]) or rule.source[-1] == source[end - 1]
                ):
                    continue
                for children in matches(rule.source, start, end):
                    piece = rule.target.translate([child.target for child in children])
                    cost = costs[rule] + sum(child.cost for child in children)
                    if piece in target and (piece not in best or cost < best[piece].cost):
                        derivation = Derivation(rule, tuple(child.derivation for child in children))
                        best[piece] = _Found(end, piece, cost, derivation)
            starting_at[start] += best.values()
    whole = [found for found in starting_at[0] if found.end == len(source) and found.target == target]
    return whole[0].derivation if whole else None
