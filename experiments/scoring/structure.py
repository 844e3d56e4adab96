"""Metrics that read a prediction as a tree."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Literal

from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.trees import NO_LABEL, TreeFormat, target_tree, tree_or_none
from metacomp.experiments.scoring.base import Metric
from metacomp.experiments.scoring.sql_text import with_sorted_conditions

STATEMENTS = ("SELECT", "UNION", "INTERSECT", "EXCEPT", "INSERT", "UPDATE", "DELETE")
UNORDERED_LISTS = ("or", "intersection")

Bracket = tuple[str, int, int]
"""A node's label, and the first and the last place of the words under it."""


def _with_target(example: Example, prediction: str) -> Example:
    return replace(example, target=tuple(prediction.split()))


class WellFormed(Metric):
    title = "Well formed"
    scale = 100

    trees: TreeFormat

    def verdict(self, example: Example, prediction: str) -> bool:
        """Lenient readers make a tree of any words, so it must also begin as the target's tree does."""
        wanted = tree_or_none(example, self.trees)
        guess = tree_or_none(_with_target(example, prediction), self.trees) if prediction else None
        if guess is None or wanted is None:
            return guess is not None
        if self.trees == "sql":
            return _is_statement(guess) or not _is_statement(wanted)
        if self.trees in ("sexpr", "brackets"):
            is_same_style = prediction.startswith("[") == example.target[0].startswith("[")
            return is_same_style and (_is_one_tree(guess) or not _is_one_tree(wanted))
        return True


def _is_one_tree(tree: Tree) -> bool:
    return bool(tree.children) and tree.label != NO_LABEL


def _is_statement(tree: Tree) -> bool:
    return bool(tree.children) and tree.label in STATEMENTS


class UnorderedMatch(Metric):
    """Exact match, up to the order of SPARQL's conjuncts, of clauses, of FunQL's lists, or of SQL's conditions."""

    title = "Unordered match"
    scale = 100

    trees: Literal["sparql", "clauses", "prefix", "sql"]

    def verdict(self, example: Example, prediction: str) -> bool:
        if prediction == " ".join(example.target):
            return True
        wanted = self._in_any_order(example)
        return wanted is not None and wanted == self._in_any_order(_with_target(example, prediction))

    def _in_any_order(self, example: Example) -> Hashable | None:
        """None if it cannot be read."""
        if self.trees == "sql":  # Its tree leaves out too much to compare by.
            return with_sorted_conditions(" ".join(example.target))
        tree = tree_or_none(example, self.trees)
        if tree is None:
            return None
        if self.trees == "prefix":
            return _sorted(tree)
        items = set(tree.children) if self.trees == "sparql" else tree.children  # A conjunct twice says no more.
        return tree.label, tuple(sorted(items))


def _sorted(tree: Tree) -> Tree:
    children = map(_sorted, tree.children)
    return Tree(tree.label, tuple(sorted(children) if tree.label in UNORDERED_LISTS else children))


class BracketF1(Metric):
    """F1 of the labelled brackets of `sexpr` trees, over the whole set. A malformed prediction has none."""

    title = "Bracket F1"
    scale = 100

    def score(self, examples: Sequence[Example], predictions: Sequence[str]) -> float:
        shared = total = 0
        for example, prediction in zip(examples, predictions, strict=True):
            wanted = _brackets(target_tree(example, "sexpr"))
            guess = tree_or_none(_with_target(example, prediction), "sexpr")
            found = Counter() if guess is None else _brackets(guess)
            shared += (wanted & found).total()
            total += wanted.total() + found.total()
        return 2 * shared / total if total else 0.0


def _brackets(tree: Tree) -> Counter[Bracket]:
    brackets: Counter[Bracket] = Counter()

    def end_of(node: Tree, start: int) -> int:
        if not node.children:
            return start + 1
        end = start
        for child in node.children:
            end = end_of(child, end)
        if node.label != NO_LABEL:
            brackets[node.label, start, end] += 1
        return end

    end_of(tree, 0)
    return brackets
