"""How a wrong prediction is wrong."""

import re
from collections import Counter
from dataclasses import replace

from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.outlines import Outliner

KINDS = MALFORMED, ORDER, COPIES, MISSING, TOO_MANY, LABEL, OTHER = (
    *("malformed", "right but for order", "wrong only in copied words"),
    *("a part missing", "a part too many", "a wrong label", "several faults"),
)

VALUE = re.compile(r"""'[^']*'|"[^"]*"|\b\d+\b""")


def error_kind(example: Example, prediction: str, outliner: Outliner) -> str:
    """The first of `KINDS` that fits."""
    guess = replace(example, target=tuple(prediction.split()))
    wanted, found = (outliner.outline(each, strictly_copied=False) for each in (example, guess))
    if wanted is None or found is None:
        return OTHER if wanted is None and guess.target else MALFORMED
    if Counter("".join(example.target)) == Counter("".join(guess.target)) and _sorted(wanted) == _sorted(found):
        whole = [_sorted(outliner.tree(each) or Tree("")) for each in (example, guess)]
        if whole[0] == whole[1]:
            return ORDER
    wanted_labels, found_labels = (Counter(node.label for node in tree.nodes()) for tree in (wanted, found))
    if wanted == found:
        if outliner.trees == "sql" and not _differ_only_in_values(example, guess):
            return LABEL
        if outliner.trees != "cogs" or len(example.target) == len(guess.target):
            return COPIES
        wanted_labels, found_labels = Counter(example.target), Counter(guess.target)  # A term with no role differs.
    if found_labels < wanted_labels:
        return MISSING
    if found_labels > wanted_labels:
        return TOO_MANY
    return LABEL if _shape(wanted) == _shape(found) and wanted_labels != found_labels else OTHER


def _differ_only_in_values(example: Example, guess: Example) -> bool:
    """SQL's tree leaves the aliases out, and has a column as a leaf."""
    return len({VALUE.sub("", " ".join(each.target)) for each in (example, guess)}) == 1


def _sorted(tree: Tree) -> Tree:
    return Tree(tree.label, tuple(sorted(map(_sorted, tree.children))))


def _shape(tree: Tree) -> Tree:
    return Tree("", tuple(sorted(map(_shape, tree.children))))
