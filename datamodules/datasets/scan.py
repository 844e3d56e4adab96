"""SCAN (Lake & Baroni 2018): its grammar, and its splits."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Literal

from metacomp.core.words import Words
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.formats.readers import parse_scan_line

PRIMITIVE_SHARE = 0.1  # Of train, in the jump and turn_left splits.
LONGEST_TRAIN_TARGET = {"length": 22, "length_26": 26}  # The second is Csordás, Irie & Schmidhuber's.
FAMILIAR = "in-distribution"
NOVEL = "generalisation"


@cache
def language() -> dict[Words, Words]:
    """All 20,910 commands, each with its actions."""
    verbs: dict[str, Words] = {verb: (f"I_{verb.upper()}",) for verb in ("walk", "look", "run", "jump")}
    phrases: dict[Words, Words] = {(verb,): action for verb, action in verbs.items()}
    verbs["turn"] = ()  # It has no action of its own, and always takes a side.
    for verb, action in verbs.items():
        for side in "left", "right":
            turn = (f"I_TURN_{side.upper()}",)
            phrases[verb, side] = turn + action
            phrases[verb, "opposite", side] = turn * 2 + action
            phrases[verb, "around", side] = (turn + action) * 4

    clauses: dict[Words, Words] = {}
    for phrase, actions in phrases.items():
        clauses[phrase] = actions
        clauses[*phrase, "twice"] = actions * 2
        clauses[*phrase, "thrice"] = actions * 3

    commands = dict(clauses)
    for first, second in product(clauses, repeat=2):
        commands[*first, "and", *second] = clauses[first] + clauses[second]
        commands[*first, "after", *second] = clauses[second] + clauses[first]
    return commands


def is_right(example: Example) -> bool:
    """Whether the source is a command of the grammar, and the target its actions."""
    return language().get(example.source) == example.target


def _has_phrase(example: Example, phrase: str) -> bool:
    source = " ".join(example.source)
    return f" {phrase} " in f" {source} "


def generate(split: str) -> tuple[list[Example], list[Example]]:
    """The train and test sets of a split that holds out long targets, or the phrase that it is named after."""
    phrase, longest = split.replace("_", " "), LONGEST_TRAIN_TARGET.get(split)
    train: list[Example] = []
    test: list[Example] = []
    for source, target in language().items():
        example = Example(source, target)
        is_held_out = len(target) > longest if longest else _has_phrase(example, phrase)
        if is_held_out:
            test.append(example)
        else:
            train.append(example)

    if split == "around_right":
        test = [example for example in test if not _has_phrase(example, "turn around right")]
    elif not longest:
        # The command that is the phrase alone moves to train, repeated until it fills its share.
        primitive = next(example for example in test if example.source == tuple(phrase.split()))
        test.remove(primitive)
        copies = round(len(train) * PRIMITIVE_SHARE / (1 - PRIMITIVE_SHARE))
        train += [primitive] * copies
    return train, test


class Scan(Dataset):
    split: Literal["simple", "length", "length_26", "jump", "turn_left", "around_right", "mcd1", "mcd2", "mcd3"]

    def read(self, store: BenchmarkStore) -> Corpus:
        if self.split.startswith("mcd"):
            lines = store.lines("scan/tasks.txt")
            line_numbers = json.loads(store.read(f"scan/{self.split}.json"))

            def read_set(name: str) -> list[Example]:
                return [parse_scan_line(lines[number]) for number in line_numbers[f"{name}Idxs"]]

            evaluation = {"dev": read_set("dev"), "test": read_set("test")}
            return Corpus(read_set("train"), evaluation, set_notes={"dev": NOVEL, "test": NOVEL})
        if self.split == "simple":
            train = [parse_scan_line(line) for line in store.lines("scan/tasks_train_simple.txt")]
            test = [parse_scan_line(line) for line in store.lines("scan/tasks_test_simple.txt")]
        else:
            train, test = generate(self.split)
        notes = {"dev": FAMILIAR, "test": FAMILIAR if self.split == "simple" else NOVEL}
        return Corpus(train, {"test": test}, set_notes=notes)

    def count_right(self, examples: Sequence[Example]) -> int:
        return sum(map(is_right, examples))
