"""What a test example has that train lacks (after Bogin, Gupta & Berant 2022)."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from metacomp.core.trees import Tree
from metacomp.datamodules.anchoring.pieces import runs
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.outlines import Outliner
from metacomp.datamodules.splits.parts import Compound, tree_compounds
from metacomp.datamodules.targets.trees import NO_LABEL, TreeFormat

NOTHING = "nothing"
KINDS = (NOTHING, "a word", "a local structure", "a greater depth", "a greater length", "words to copy")


class Novelty(NamedTuple):
    kinds: list[str]
    structures: list[str]
    """The smallest unseen ones, of labels that train has."""


class Familiar:
    """What train shows."""

    def __init__(self, train: Sequence[Example], trees: TreeFormat | None) -> None:
        self.outliner = Outliner(train, trees)
        self.source_words = set(map(str.casefold, _runs({word for example in train for word in example.source})))
        self.target_words = set(_runs(self.outliner.words))
        self.longest = max(len(example.target) for example in train)
        one_of_each = {example.target: example for example in train}.values()
        outlines = set(filter(None, map(self.outliner.outline, one_of_each)))
        self.deepest = max(map(_depth, outlines), default=0)
        self.labels = {node.label for outline in outlines for node in outline.nodes()}
        self.compounds = {compound for outline in outlines for compound in tree_compounds(outline)}

    def novelty(self, example: Example) -> Novelty:
        source, outline = " ".join(example.source).casefold(), self.outliner.outline(example)
        # A number is no new word: COGS's variables count up with the sentence's length.
        unknown = [word for word in _runs(example.target) if word not in self.target_words]
        to_copy = {word.casefold() for word in unknown if word.casefold() in source}
        to_write = [word for word in unknown if word.casefold() not in to_copy and not word.isdigit()]
        to_read = {word.casefold() for word in _runs(example.source)} - self.source_words - to_copy
        structures = self._unseen_structures(outline) if outline else []
        is_deeper = outline is not None and _depth(outline) > self.deepest
        has = [to_write or to_read, structures, is_deeper, len(example.target) > self.longest, to_copy]
        return Novelty([kind for kind, found in zip(KINDS[1:], has, strict=True) if found] or [NOTHING], structures)

    def _unseen_structures(self, outline: Tree) -> list[str]:
        unseen = set(tree_compounds(outline)) - self.compounds
        return sorted(
            _shown(each)
            for each in unseen
            if all(pair in self.compounds for pair in _pairs_within(each)) and self._has_known_labels(each)
        )

    def _has_known_labels(self, compound: Compound) -> bool:
        return all(label in self.labels for part in compound for label in ([part] if isinstance(part, str) else part))


def _runs(words: Iterable[str]) -> list[str]:
    """Of letters or digits, so that `call(name=zoe)` has three. In a script without spaces, each character is one."""
    return [run for word in words for run in runs(word) if run[0].isalnum()]


def _pairs_within(compound: Compound) -> list[Compound]:
    match compound:
        case (parent, (child, grandchild)):
            return [(parent, child), (child, grandchild)]
        case (parent, left, right):
            return [(parent, left), (parent, right)]
    return []


def _shown(compound: Compound) -> str:
    parent, *below = compound
    inside = ", ".join(part if isinstance(part, str) else f"{part[0]}({part[1]})" for part in below)
    return inside if parent == NO_LABEL else f"{parent}({inside})"


def _depth(tree: Tree) -> int:
    return 1 + max(map(_depth, tree.children), default=0)
