"""Which examples have one template: the same target, apart from its values."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import TreeFormat, target_tree

NUMBER = re.compile(r"-?[\d.]*\d")
QUOTED_STRING = re.compile(r'"[^"]*"')


def by_template(units: Sequence[Sequence[Example]], trees: TreeFormat | None) -> list[list[int]]:
    """The units' numbers, in groups that share no template. A source with two targets joins their templates."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and the command's help needs this module.

    values = copied_words([example for unit in units for example in unit])
    groups = DisjointSet(range(len(units)))
    first_with: dict[Hashable, int] = {}
    for number, unit in enumerate(units):
        for example in unit:
            for key in example.target, template(example, trees, values):
                groups.merge(number, first_with.setdefault(key, number))
    return sorted(map(sorted, groups.subsets()))


def copied_words(examples: Sequence[Example]) -> set[str]:
    """The target words that the source has too, in most of the examples whose target has them."""
    in_target: Counter[str] = Counter()
    in_both: Counter[str] = Counter()
    for example in examples:
        source_words = {word.casefold() for word in example.source}
        in_target.update(set(example.target))
        in_both.update(word for word in set(example.target) if word.casefold() in source_words)
    return {word for word in in_both if 2 * in_both[word] > in_target[word] and any(map(str.isalnum, word))}


def template(example: Example, trees: TreeFormat | None, values: set[str]) -> Hashable:
    """The target, with blanks for its numbers, its quoted strings and these words.

    In COGS's two formats every label is a word of the sentence, so there the template is the shape of the tree.
    """
    if trees in ("cogs", "variable_free"):
        return _shape(target_tree(example, trees))
    words = QUOTED_STRING.sub('""', " ".join(example.target)).split()
    return tuple("" if word in values or NUMBER.fullmatch(word) else word for word in words)


def _shape(tree: Tree) -> Tree:
    return Tree("", tuple(map(_shape, tree.children)))
