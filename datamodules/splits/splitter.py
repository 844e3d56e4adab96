"""Making a compositional split of a set of examples."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.trees import Tree
from metacomp.core.words import to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.parts import atoms, compounds
from metacomp.datamodules.targets.trees import TreeFormat, target_tree

Share = Annotated[float, Field(gt=0, lt=0.5)]

log = logging.getLogger(__name__)


class Splitter(Settings):
    """Holds out examples by a rule, then deals them at random to dev and test.

    Examples with one source stay together, and every held-out word occurs in train.
    """

    by: Literal["mcd", "length", "word", "template", "random"] = "mcd"
    words: str | list[str] | None = None
    side: Literal["source", "target"] = "target"
    test_share: Share = 0.1
    dev_share: Share = 0.1
    seed: NonNegativeInt = 0
    trees: TreeFormat | None = None

    def split(self, examples: Sequence[Example]) -> dict[str, list[Example]]:
        if (self.by == "word") != bool(self.words):
            raise MetacompError("by=word and words=... go together. Give both, as in by=word words=jump.")
        rng = np.random.default_rng(self.seed)
        by_source: dict[Hashable, list[Example]] = defaultdict(list)
        for example in examples:
            by_source[example.source].append(example)
        units = list(by_source.values())
        size = max(2, round(len(units) * (self.test_share + self.dev_share)))
        held = self._most_divergent(units, size, rng) if self.by == "mcd" else self._by_rule(units, size, rng)
        if len(held) < 2:
            raise MetacompError(
                f"by={self.by} holds out {len(held)} source(s) whose words all occur in train, too few for dev and "
                "test. Try another rule, or more examples."
            )
        dev = round(len(held) * self.dev_share / (self.dev_share + self.test_share))
        dealt = rng.permutation(held)
        names = {
            units[i][0].source: "dev" if n < np.clip(dev, 1, len(held) - 1) else "test" for n, i in enumerate(dealt)
        }
        return {
            name: [e for e in examples if names.get(e.source, "train") == name] for name in ("train", "dev", "test")
        }

    def _most_divergent(self, units: list[list[Example]], size: int, rng: np.random.Generator) -> list[int]:
        # These are slow to import, and the command's help needs this class.
        from metacomp.datamodules.splits.divergence import count_matrix
        from metacomp.datamodules.splits.mcd import most_divergent

        atom_counts = count_matrix(units, lambda unit: (atom for e in unit for atom in atoms(e)))
        compound_counts = count_matrix(units, lambda unit: (part for e in unit for part in compounds(e, self.trees)))
        return np.flatnonzero(most_divergent(atom_counts, compound_counts, size, rng)).tolist()

    def _by_rule(self, units: list[list[Example]], size: int, rng: np.random.Generator) -> list[int]:
        blocks: dict[Hashable, list[int]] = defaultdict(list)
        key = self._key()
        for number, unit in enumerate(units):
            blocks[key(unit)].append(number)
        if self.by == "word":
            return _keeping_atoms(units, [[number] for number in blocks[True]])
        if self.by == "length":
            longest: list[int] = []
            for length in sorted(blocks, reverse=True)[:-1]:  # type: ignore[type-var]
                if len(longest) >= size / 2 and len(longest) + len(blocks[length]) / 2 > size:
                    break
                longest += blocks[length]
            return _keeping_atoms(units, [[number] for number in longest])
        listed = list(blocks.values())
        return _keeping_atoms(units, [listed[i] for i in rng.permutation(len(listed))], size)

    def _key(self) -> Callable[[list[Example]], Hashable]:
        if self.by == "length":
            return lambda unit: max(len(getattr(example, self.side)) for example in unit)
        if self.by == "template":
            return lambda unit: template(unit[0], self.trees)
        if self.by == "word":
            phrases = [
                " ".join(to_words(p)) for p in ([self.words] if isinstance(self.words, str) else self.words or [])
            ]
            # As in SCAN's jump split, the bare phrase stays in train.
            return lambda unit: (
                (text := unit[0].texts()[0]) not in phrases and any(f" {p} " in f" {text} " for p in phrases)
            )
        return lambda unit: unit[0].source


def template(example: Example, trees: TreeFormat | None) -> Hashable:
    """The target with its numbers, quoted strings and the words that it shares with the source blanked.

    For COGS's two formats, where every label is a word of the sentence, it is the bare shape of the tree.
    """
    if trees in ("cogs", "variable_free"):
        return _shape(target_tree(example, trees))
    copied = {word.casefold() for word in example.source if any(map(str.isalnum, word))}
    words = re.sub(r'"[^"]*"', '""', " ".join(example.target)).split()
    return tuple("" if word.casefold() in copied or re.fullmatch(r"-?[\d.]*\d", word) else word for word in words)


def _shape(tree: Tree) -> Tree:
    return Tree("", tuple(map(_shape, tree.children)))


def _keeping_atoms(units: list[list[Example]], blocks: list[list[int]], size: int | None = None) -> list[int]:
    """Hold out whole blocks, up to about `size` units, but none that has train's last occurrence of a word.

    With no `size` all blocks are wanted, and the longest go first, so that the shortest are what stays.
    """
    if size is None:
        blocks = sorted(blocks, key=lambda block: -len(units[block[0]][0].source))
    left = Counter(atom for unit in units for example in unit for atom in atoms(example))
    held: list[int] = []
    for block in blocks:
        own = Counter(atom for number in block for example in units[number] for atom in atoms(example))
        if len(held) + len(block) / 2 <= (size or len(units)) and all(
            left[atom] > count for atom, count in own.items()
        ):
            left.subtract(own)
            held += block
    if size is None and len(held) < len(blocks):
        log.info(
            "%d source(s) that the rule would hold out stay in train, to teach their words.", len(blocks) - len(held)
        )
    return held
