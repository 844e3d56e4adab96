"""Joining the symbols of targets that belong together, such as `( call SW.filter` or `largest (`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

from metacomp.core.words import Words

Phrase = tuple[str, ...]
Pair = tuple[Phrase, Phrase]

LEAST_BOND = 0.75
MOST_ROUNDS = 100
LEAST_USES = 3


def learn_phrases(
    targets: Collection[Words], depth_of: Callable[[str], int], copied: Collection[str], written: Collection[str]
) -> set[Phrase]:
    """A symbol that only introduces, or only ends, the symbols beside it is joined to each of them.

    `depth_of` is 1 for an opening bracket, and -1 for a closing one. A phrase opens at most one bracket.
    A word that is mostly `copied` joins nothing but a bracket, and that only if it is `written` at times, or common.
    """

    uses = Counter(symbol for target in targets for symbol in target)

    def depth(phrase: Phrase) -> int:
        return sum(map(depth_of, phrase))

    def may_join(left: Phrase, right: Phrase) -> bool:
        if depth(left) < 0 or depth(right) < 0 or depth(left + right) > 1:
            return False
        if depth(left) and not depth_of(left[0]):  # `f (` has its label already.
            return False
        words = [each[0] for each in (left, right) if len(each) == 1 and not depth(each)]
        if depth(left + right):
            return all(word in written or uses[word] >= LEAST_USES for word in words)
        return all(word not in copied and any(map(str.isalnum, word)) for word in words)

    rows: list[list[Phrase]] = [[(symbol,) for symbol in target] for target in targets]
    for _ in range(MOST_ROUNDS):
        pairs = _bonded_pairs(rows, may_join)
        if not pairs:
            break
        rows = [_joined(row, pairs) for row in rows]
    empty_brackets = {(a, b) for row in rows for a, b in pairwise(row) if depth(a) == 1 and depth(b) == -1}
    return {phrase for row in rows for phrase in _joined(row, empty_brackets) if len(phrase) > 1}


def _bonded_pairs(rows: Sequence[Sequence[Phrase]], may_join: Callable[[Phrase, Phrase], bool]) -> set[Pair]:
    """The pairs of the most frequent phrase whose neighbours, on one side, seldom occur without it."""
    counts = Counter(phrase for row in rows for phrase in row)
    bonds: dict[tuple[Phrase, int], float] = defaultdict(float)
    pairs_of: dict[tuple[Phrase, int], set[Pair]] = defaultdict(set)
    for pair, count in Counter(pair for row in rows for pair in pairwise(row)).items():
        for side in (0, 1) if may_join(*pair) else ():
            own, neighbour = pair[side], pair[1 - side]
            # Less one, because a neighbour that was seen once says nothing.
            bonds[own, side] += count / counts[own] * (count - 1) / counts[neighbour]
            pairs_of[own, side].add(pair)
    bonded = [(counts[own], bond, own, side) for (own, side), bond in bonds.items() if bond >= LEAST_BOND]
    return pairs_of[max(bonded)[2:]] if bonded else set()


def _joined(row: Sequence[Phrase], pairs: Collection[Pair]) -> list[Phrase]:
    joined: list[Phrase] = []
    for phrase in row:
        if joined and (joined[-1], phrase) in pairs:
            joined[-1] += phrase
        else:
            joined.append(phrase)
    return joined
