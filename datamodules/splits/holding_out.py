"""The rules that every split keeps: examples with one source stay together, and each held-out word occurs in train."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.parts import atoms

Unit = list[Example]
"""The examples that have one source. They always go to the same set."""

log = logging.getLogger(__name__)


def random_split_like(
    examples: Sequence[Example], train: Sequence[Example], dev: Sequence[Example], test: Sequence[Example], seed: int
) -> tuple[list[Example], list[Example]]:
    """The train and test sets of a random split of these examples, with the same sizes and under the same rules.

    If the split keeps this module's rules, this is the one that `by=random` makes. Otherwise it has no rules.
    """
    rng = np.random.default_rng(seed)
    trained_atoms = {atom for example in train for atom in atoms(example)}
    shares_a_source = not {example.source for example in train}.isdisjoint(example.source for example in test)
    if not shares_a_source and all(trained_atoms.issuperset(atoms(example)) for example in test):
        units, dev_size = units_of(examples), len(units_of(dev))
        each_alone = [[number] for number in range(len(units))]
        held = hold_out_at_random(units, each_alone, dev_size + len(units_of(test)), rng)
        if len(held) > dev_size:
            sets = deal(examples, units, held, dev_size, rng)
            return sets["train"], sets["test"]
    shuffled = [examples[number] for number in rng.permutation(len(examples))]
    return shuffled[: len(train)], shuffled[-len(test) :]


def units_of(examples: Sequence[Example]) -> list[Unit]:
    by_source: dict[Hashable, Unit] = defaultdict(list)
    for example in examples:
        by_source[example.source].append(example)
    return list(by_source.values())


def deal(
    examples: Sequence[Example], units: list[Unit], held: list[int], dev_size: int, rng: np.random.Generator
) -> dict[str, list[Example]]:
    """Divide the held-out units at random between dev and test. Each set keeps the order of the examples."""
    set_of_source = {}
    for place, number in enumerate(rng.permutation(held)):
        source = units[number][0].source
        set_of_source[source] = "dev" if place < dev_size else "test"
    sets: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    for example in examples:
        name = set_of_source.get(example.source, "train")
        sets[name].append(example)
    return sets


def hold_out_at_random(units: list[Unit], blocks: list[list[int]], size: int, rng: np.random.Generator) -> list[int]:
    shuffled = [blocks[number] for number in rng.permutation(len(blocks))]
    return _hold_out_blocks(units, shuffled, size)


def unit_atoms(unit: Unit) -> Iterator[Hashable]:
    for example in unit:
        yield from atoms(example)


def hold_out_all(units: list[Unit], wanted: list[int]) -> list[int]:
    """Hold out the wanted units, except those that train needs for a word. Of those, it keeps the shortest."""
    longest_first = sorted(wanted, key=lambda number: -len(units[number][0].source))
    held = _hold_out_blocks(units, [[number] for number in longest_first], len(units))
    kept = len(wanted) - len(held)
    if kept:
        log.info("%d source(s) that the rule would hold out stay in train, to teach their words.", kept)
    return held


def _hold_out_blocks(units: list[Unit], blocks: list[list[int]], size: int) -> list[int]:
    """Hold out whole blocks in order, up to about `size` units. Skip one that has train's last occurrence of a word."""
    in_train = Counter(atom for unit in units for atom in unit_atoms(unit))
    held: list[int] = []
    for block in blocks:
        in_block = Counter(atom for number in block for atom in unit_atoms(units[number]))
        fits = len(held) + len(block) / 2 <= size
        if fits and all(in_train[atom] > count for atom, count in in_block.items()):
            in_train.subtract(in_block)
            held += block
    return held
