"""Cutting a target's words into symbols: `f(to=Kai)` into `f`, `(`, `to`, `=`, `Kai` and `)`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.segmenters import GLUE

POSSIBLE_JOINTS = "=:;|&/@"
"""Each may join a name to a value, as in `to=Kai`, or be part of a label, as in `IN:CALL`."""
MOST_EXAMPLES = 5_000


def symbols(target: Words, joints: str) -> Words:
    return tuple(symbol for word in target for symbol in _symbols_of(word, joints))


@lru_cache(2**16)
def _symbols_of(word: str, joints: str) -> Words:
    """Brackets, commas, quotes and joints stand alone. Each has glue where it touched something."""
    syntax = rf"""([()\[\]{{}},"{joints}]|^'(?=.+'$)|(?<=\w)'$)"""
    parts = [(part, place % 2 == 1) for place, part in enumerate(re.split(syntax, word)) if part]
    found = []
    for place, (part, is_syntax) in enumerate(parts):
        before = GLUE if is_syntax and place > 0 else ""
        after = GLUE if is_syntax and place + 1 < len(parts) and not parts[place + 1][1] else ""
        found.append(before + part + after)
    return tuple(found)


def learn_joints(train: Sequence[Example]) -> str:
    """A character is a joint if most symbols that have it are not copied whole, but always end in a copy."""
    ends_in_a_copy: dict[str, dict[str, bool]] = defaultdict(dict)
    for example in train[:: 1 + len(train) // MOST_EXAMPLES]:
        source = " ".join(example.source).casefold()
        for symbol in symbols(example.target, ""):
            for joint in set(POSSIBLE_JOINTS) & set(symbol) if symbol.casefold() not in source else ():
                if value := symbol.rpartition(joint)[2].casefold():
                    ends_in_a_copy[joint][symbol] = value in source and ends_in_a_copy[joint].get(symbol, True)
    return "".join(sorted(joint for joint, found in ends_in_a_copy.items() if 2 * sum(found.values()) > len(found)))
