"""A target's outline: its tree, with a blank for each stretch of words that is copied from the source."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from metacomp.core.brackets import balanced_brackets, is_balanced
from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.templates import copied_stretches
from metacomp.datamodules.targets.logical_form import is_primitive, parse
from metacomp.datamodules.targets.trees import NO_LABEL, SYMBOL, TreeFormat, tree_or_none

MOST_READ = 20_000
BLANK = "_"
ROOT_ROLE = "verb"
ROLE_AND_WORD = re.compile(r"(\w+)(?: \. \w+)? = (?:\* )?\S+")  # As `nmod . on = * mat`.


class Outliner:
    """With no format, brackets that balance in train give the tree. A target without them is a flat list."""

    def __init__(self, train: Sequence[Example], trees: TreeFormat | None) -> None:
        texts = list({" ".join(example.target) for example in train})
        self.brackets = balanced_brackets(texts)
        self.trees = trees or _guess_format(texts, self.brackets)
        self.words = {word for example in train for word in example.target}
        in_symbols = [
            replace(each, target=tuple(SYMBOL.findall(" ".join(each.target))))
            for each in train[:: 1 + len(train) // MOST_READ]
        ]
        copied = copied_stretches(in_symbols)
        self._own_words = {word.casefold() for each in in_symbols for word in each.target if word not in copied}

    def tree(self, example: Example) -> Tree | None:
        """None if the target is malformed."""
        if not example.target:
            return None
        if self.trees:
            return tree_or_none(example, self.trees)
        is_sound = is_balanced("".join(example.target), self.brackets)
        return Tree(NO_LABEL, tuple(map(Tree, example.target))) if is_sound else None

    def outline(self, example: Example, strictly_copied: bool = True) -> Tree | None:
        """Unless `strictly_copied`, any leaf that is none of train's own labels is taken for a copy.

        In COGS's formats every label is a word of the source, so there the nodes are the roles.
        """
        if self.trees == "variable_free":
            roles = tuple(ROLE_AND_WORD.sub(r"\1", " ".join(example.target)).split())
            tree = tree_or_none(replace(example, target=roles), "brackets") if roles else None
            return tree and Tree(ROOT_ROLE, tree.children)
        if self.trees == "cogs":
            return _roles(example)
        tree = self.tree(example)
        return tree and self._blanked(tree, " ".join(example.source).casefold() if strictly_copied else None)

    def _blanked(self, tree: Tree, source: str | None) -> Tree:
        word = tree.label.strip('" ').casefold()
        if not tree.children and word not in self._own_words and (source is None or word in source):
            return Tree(BLANK)
        children: list[Tree] = []
        for child in (self._blanked(each, source) for each in tree.children):
            if not (child == Tree(BLANK) and children[-1:] == [child]):
                children.append(child)
        return Tree(tree.label, tuple(children))


def _guess_format(texts: Sequence[str], brackets: dict[str, str]) -> TreeFormat | None:
    if 2 * sum(text[0] in brackets and text[0] != "{" for text in texts) > len(texts):
        return "sexpr"
    return "brackets" if "(" in brackets else None


def _roles(example: Example) -> Tree | None:
    if not example.target or is_primitive(example):
        return Tree(ROOT_ROLE) if example.target else None
    try:
        edges = parse(example.target).edges
    except ValueError:
        return None
    below = defaultdict(list)
    for head, role, dependent in edges:
        below[head].append((role.partition(" ")[0] or "role", dependent))

    def children(node: str) -> tuple[Tree, ...]:
        return tuple(Tree(role, children(dependent)) for role, dependent in below.pop(node, []))

    dependents = {dependent for *_, dependent in edges}
    roots = [head for head in below if head not in dependents]
    return Tree(ROOT_ROLE, tuple(child for root in roots for child in children(root)))
