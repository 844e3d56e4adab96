"""Which examples have one template: the same target, apart from its values."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from metacomp.core.trees import Tree
from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import TreeFormat, target_tree

NUMBER = re.compile(r"-?[\d.]*\d")
QUOTED_STRING = re.compile(r'"[^"]*"')

GivenTemplates = Mapping[Words, Sequence[str]]
"""The user's own names for the templates of each source."""


def by_template(
    units: Sequence[Sequence[Example]], trees: TreeFormat | None, given: GivenTemplates | None = None
) -> list[list[int]]:
    """The units' numbers, in groups that share no template. A source with two targets joins their templates."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and the command's help needs this module.

    examples = [example for unit in units for example in unit]
    values = copied_stretches(examples) if trees == "sexpr" else copied_words(examples)
    groups = DisjointSet(range(len(units)))
    first_with: dict[Hashable, int] = {}
    for number, unit in enumerate(units):
        for example in unit:
            for key in given[example.source] if given else [example.target, template(example, trees, values)]:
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


def copied_stretches(examples: Sequence[Example]) -> set[str]:
    """The same for target words that may be a part of a source's word, as TOP's `5`, `pm` and `?` are of `5pm?`."""
    balance: Counter[str] = Counter()
    for example in examples:
        source = " ".join(example.source).casefold()
        for word in set(example.target):
            balance[word] += 1 if word.casefold() in source else -1
    return {word for word, copies in balance.items() if copies > 0}


def template(example: Example, trees: TreeFormat | None, values: set[str]) -> Hashable:
    """The target, with blanks for its numbers, its quoted strings and these words.

    In COGS's two formats every label is a word of the sentence, so there the template is the shape of the tree.
    An `sexpr` tree loses those leaves altogether, so that their number makes no difference.
    """
    if trees in ("cogs", "variable_free"):
        return _shape(target_tree(example, trees))
    if trees == "sexpr":
        return _without_values(target_tree(example, trees), values)
    words = QUOTED_STRING.sub('""', " ".join(example.target)).split()
    return tuple("" if word in values or NUMBER.fullmatch(word) else word for word in words)


def _without_values(tree: Tree, values: set[str]) -> Tree:
    def is_value(node: Tree) -> bool:
        is_literal = node.label.startswith('"') or NUMBER.fullmatch(node.label)
        return not node.children and bool(is_literal or node.label in values)

    return Tree(tree.label, tuple(_without_values(child, values) for child in tree.children if not is_value(child)))


def _shape(tree: Tree) -> Tree:
    return Tree("", tuple(map(_shape, tree.children)))
