"""The compiled loops of the parser.

The rules' sources stand end to end in `symbols`: a word is its number, and a slot is minus its number.
Slot 0 is the root.
"""

from typing import NamedTuple

import numpy as np

from metacomp.core.compiled import compiled

NONE = -1e30
"""The score of what is impossible. Anything under half of it counts as impossible too."""


class RuleTable(NamedTuple):
    symbols: np.ndarray
    starts: np.ndarray
    """Where each rule starts in `symbols`, and where the last one ends."""
    by_key: np.ndarray
    """The rules, sorted by their rarest word. Those with no word have key 0."""
    key_starts: np.ndarray


class Chart(NamedTuple):
    """For one source, with the rules that it could use. Those rules and their slots are numbered anew."""

    rules: np.ndarray
    slots: np.ndarray
    symbols: np.ndarray
    starts: np.ndarray
    prefix: np.ndarray
    """[i, j, d]: the best score of a rule's symbols up to place d of `symbols`, over the words i to j."""
    last_start: np.ndarray
    """[i, j, d]: where that last symbol starts."""
    best: np.ndarray
    """[i, j, s]: the best score of the words i to j in slot s."""
    best_rule: np.ndarray


@compiled
def _usable_rules(words: np.ndarray, table: RuleTable) -> np.ndarray:
    present = np.zeros(len(table.key_starts), np.bool_)
    found = [np.int64(0) for _ in range(0)]
    for word in words:
        present[word] = True
    done = np.zeros(len(table.key_starts), np.bool_)
    for place in range(-1, len(words)):
        key = words[place] if place >= 0 else 0
        if done[key]:
            continue
        done[key] = True
        for rule in table.by_key[table.key_starts[key] : table.key_starts[key + 1]]:
            usable = table.starts[rule + 1] - table.starts[rule] <= len(words)
            for symbol in table.symbols[table.starts[rule] : table.starts[rule + 1]]:
                usable = usable and (symbol < 0 or present[symbol])
            if usable:
                found.append(rule)
    return np.array(found)


@compiled
def fill_chart(words: np.ndarray, table: RuleTable, scores: np.ndarray) -> Chart:
    """Viterbi over the spans of a source. `scores` is (slots, rules)."""
    rules = _usable_rules(words, table)
    starts = np.zeros(len(rules) + 1, np.int64)
    for r in range(len(rules)):
        starts[r + 1] = starts[r] + table.starts[rules[r] + 1] - table.starts[rules[r]]
    symbols, slots, slot_count = np.zeros(starts[-1], np.int64), np.zeros(starts[-1] + 1, np.int64), 1
    for r in range(len(rules)):
        for d in range(starts[r], starts[r + 1]):
            symbols[d] = table.symbols[table.starts[rules[r]] + d - starts[r]]
            if symbols[d] < 0:
                slots[slot_count], symbols[d] = -symbols[d], -slot_count
                slot_count += 1

    n = len(words)
    prefix, last_start = np.full((n, n + 1, len(symbols)), NONE), np.zeros((n, n + 1, len(symbols)), np.int16)
    best, best_rule = np.full((n, n + 1, slot_count), NONE), np.zeros((n, n + 1, slot_count), np.int32)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n + 1):
            for r in range(len(rules)):
                first, last = starts[r], starts[r + 1] - 1
                if j == i + 1 and symbols[first] == words[i]:
                    prefix[i, j, first], last_start[i, j, first] = 0, i
                for d in range(first + 1, min(last + 1, first + j - i)):
                    if symbols[d] == words[j - 1]:
                        prefix[i, j, d], last_start[i, j, d] = prefix[i, j - 1, d - 1], j - 1
                    elif symbols[d] < 0:
                        for k in range(i + 1, j):
                            score = prefix[i, k, d - 1] + best[k, j, -symbols[d]]
                            if score > prefix[i, j, d]:
                                prefix[i, j, d], last_start[i, j, d] = score, k
                if prefix[i, j, last] > NONE / 2:
                    for s in range(slot_count):
                        score = prefix[i, j, last] + scores[slots[s], rules[r]]
                        if score > best[i, j, s]:
                            best[i, j, s], best_rule[i, j, s] = score, r
            for r in range(len(rules)):
                first = starts[r]
                if symbols[first] < 0:
                    prefix[i, j, first], last_start[i, j, first] = best[i, j, -symbols[first]], i
    return Chart(rules, slots[:slot_count], symbols, starts, prefix, last_start, best, best_rule)


@compiled
def best_parse(words: np.ndarray, table: RuleTable, scores: np.ndarray) -> tuple[float, list[int]]:
    """The best derivation's score, and its rules with each parent before its children. No rules if there is none."""
    chart = fill_chart(words, table, scores)
    score, rules = chart.best[0, len(words), 0], [0 for _ in range(0)]
    waiting = [(0, len(words), 0)]
    while waiting and score > NONE / 2:
        i, j, slot = waiting.pop()
        r = chart.best_rule[i, j, slot]
        rules.append(chart.rules[r])
        for d in range(chart.starts[r + 1] - 1, chart.starts[r] - 1, -1):
            k = int(chart.last_start[i, j, d])
            if chart.symbols[d] < 0:
                waiting.append((k, j, -chart.symbols[d]))
            j = k
    return score, rules


@compiled
def count_chances(words: np.ndarray, table: RuleTable, scores: np.ndarray, chances: np.ndarray) -> None:
    """Add 1 to each impossible link that would, by itself, give this source another derivation."""
    chart = fill_chart(words, table, scores)
    n, symbols = len(words), chart.symbols
    # Whether the rest of a derivation exists around a span, for each slot and for each prefix of a rule.
    slot_wanted, prefix_wanted = np.zeros(chart.best.shape, np.bool_), np.zeros(chart.prefix.shape, np.bool_)
    has_chance = np.zeros((len(chart.slots), len(chart.rules)), np.bool_)
    slot_wanted[0, n, 0] = True
    for i in range(n):
        for j in range(n, i, -1):
            for first in chart.starts[:-1]:
                if symbols[first] < 0 and prefix_wanted[i, j, first]:
                    slot_wanted[i, j, -symbols[first]] = True
            for s in range(len(chart.slots)):
                for r in range(len(chart.rules) if slot_wanted[i, j, s] else 0):
                    last = chart.starts[r + 1] - 1
                    if scores[chart.slots[s], chart.rules[r]] > NONE / 2:
                        prefix_wanted[i, j, last] = True
                    elif chart.prefix[i, j, last] > NONE / 2 and not has_chance[s, r]:
                        has_chance[s, r] = True
                        chances[chart.slots[s], chart.rules[r]] += 1
            for r in range(len(chart.rules)):
                for d in range(chart.starts[r] + 1, chart.starts[r + 1]):
                    if prefix_wanted[i, j, d] and symbols[d] == words[j - 1]:
                        prefix_wanted[i, j - 1, d - 1] = True
                    elif prefix_wanted[i, j, d] and symbols[d] < 0:
                        for k in range(i + 1, j):
                            slot_wanted[k, j, -symbols[d]] |= chart.prefix[i, k, d - 1] > NONE / 2
                            prefix_wanted[i, k, d - 1] |= chart.best[k, j, -symbols[d]] > NONE / 2
