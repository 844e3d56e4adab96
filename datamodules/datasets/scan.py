"""SCAN (Lake & Baroni 2018): its grammar, and its splits."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Literal

from metacomp.core.words import Words
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.formats.readers import parse_scan_line

PRIMITIVE_SHARE = 0.1
FAMILIAR = "in-distribution"
NOVEL = "generalisation"


@cache
def language() -> dict[Words, Words]:
    """All 20,910 commands, each with its actions."""
    verbs: dict[str, Words] = {verb: (f"I_{verb.upper()}",) for verb in ("walk", "look", "run", "jump")}
    phrases: dict[Words, Words] = {(verb,): act for verb, act in verbs.items()}
    for (verb, act), side in product({**verbs, "turn": ()}.items(), ("left", "right")):
        turn = (f"I_TURN_{side.upper()}",)
        phrases[verb, side] = turn + act
        phrases[verb, "opposite", side] = turn * 2 + act
        phrases[verb, "around", side] = (turn + act) * 4
    clauses = {
        phrase + adverb: actions * times
        for phrase, actions in phrases.items()
        for times, adverb in enumerate([(), ("twice",), ("thrice",)], 1)
    }
    commands = dict(clauses)
    for first, second in product(clauses, repeat=2):
        commands[*first, "and", *second] = clauses[first] + clauses[second]
        commands[*first, "after", *second] = clauses[second] + clauses[first]
    return commands


def is_right(example: Example) -> bool:
    """Whether the source is a command of the grammar, and the target its actions."""
    return language().get(example.source) == example.target


def _has(phrase: str) -> Callable[[Example], bool]:
    return lambda example: f" {phrase} " in f" {' '.join(example.source)} "


def generate(split: str) -> tuple[list[Example], list[Example]]:
    """Train and test of a split that a rule defines."""
    examples = [Example(*pair) for pair in language().items()]
    phrase = split.replace("_", " ")
    held_out = (lambda example: len(example.target) > 22) if split == "length" else _has(phrase)
    train, test = [e for e in examples if not held_out(e)], [e for e in examples if held_out(e)]
    if split == "around_right":
        test = [example for example in test if not _has("turn around right")(example)]
    elif split != "length":
        primitive = next(example for example in test if example.source == tuple(phrase.split()))
        test.remove(primitive)
        train += [primitive] * round(len(train) * PRIMITIVE_SHARE / (1 - PRIMITIVE_SHARE))
    return train, test


class Scan(Dataset):
    split: Literal["simple", "length", "jump", "turn_left", "around_right", "mcd1", "mcd2", "mcd3"]

    def read(self, store: BenchmarkStore) -> Corpus:
        if self.split.startswith("mcd"):
            lines, indices = store.lines("scan/tasks.txt"), json.loads(store.read(f"scan/{self.split}.json"))
            sets = {
                name: [parse_scan_line(lines[i]) for i in indices[f"{name}Idxs"]] for name in ("train", "dev", "test")
            }
            return Corpus(sets.pop("train"), sets, set_notes={"dev": NOVEL, "test": NOVEL})
        if self.split == "simple":
            train, test = (
                [*map(parse_scan_line, store.lines(f"scan/tasks_{name}_simple.txt"))] for name in ("train", "test")
            )
        else:
            train, test = generate(self.split)
        notes = {"dev": FAMILIAR, "test": FAMILIAR if self.split == "simple" else NOVEL}
        return Corpus(train, {"test": test}, set_notes=notes)

    def count_right(self, examples: Sequence[Example]) -> int:
        return sum(map(is_right, examples))
