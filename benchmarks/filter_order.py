"""How many of an Overnight run's test answers are right but for the order of their filters.

python benchmarks/filter_order.py RUN_FOLDER
"""

import sys
from dataclasses import replace

from measuring import named_run

from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import tree_or_none

FILTER = Tree("SW.filter")


def is_filter(tree: Tree) -> bool:
    return tree.children[:1] == (FILTER,) and len(tree.children) > 1


def with_sorted_filters(tree: Tree) -> Tree:
    """`( call SW.filter SET CONDITION... )`, where SET may be filtered itself."""
    if not is_filter(tree):
        return Tree(tree.label, tuple(map(with_sorted_filters, tree.children)))
    conditions = []
    while is_filter(tree):
        _, tree, *condition = tree.children
        conditions.append(Tree("condition", tuple(map(with_sorted_filters, condition))))
    return Tree("filters", (with_sorted_filters(tree), *sorted(conditions)))


def meaning(example: Example) -> Tree | None:
    tree = tree_or_none(example, "sexpr")
    return tree and with_sorted_filters(tree)


if __name__ == "__main__":
    pairs = named_run(sys.argv[1:], weights=False).predictions("test")
    guesses = [(example, replace(example, target=tuple(text.split()))) for example, text in pairs]
    exact = sum(example.target == guess.target for example, guess in guesses)
    in_any_order = sum(meaning(example) == meaning(guess) for example, guess in guesses)
    print(f"exact: {exact / len(pairs):.1%}; with filters in any order: {in_any_order / len(pairs):.1%}")
