"""Targets as trees, for the tree kernels."""

import logging
import re
from collections.abc import Callable
from typing import Literal

from metacomp.core.errors import MetacompError
from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.logical_form import cogs_tree

MAX_NODES = 500
MAX_DEPTH = 100

TreeFormat = Literal["cogs", "variable_free", "brackets", "sexpr", "sql"]

SYMBOL = re.compile(r"""[(),]|"[^"]*"|[^\s(),]+""")  # A bracket or comma, a quoted string, or a word.
ROLE = re.compile(r"(?<=[(,] )[^(),=]+= ")  # As `agent = ` in `eat ( agent = cat )`.
NO_LABEL = "()"


def _nest(text: str, label_first: bool) -> Tree:
    """Parse `f ( a , b )` if `label_first`, and otherwise `( f a b )`.

    A group with no label gets `NO_LABEL`. So does the root, if several trees stand side by side.
    """
    roots: list[Tree] = []
    open_groups = [(NO_LABEL, roots)]  # Each has its label and its children so far.
    previous = ","
    for symbol in SYMBOL.findall(text):
        _, siblings = open_groups[-1]
        if symbol == "(":
            label = NO_LABEL
            if label_first and previous not in ("(", ")", ","):
                label = siblings.pop().label  # The word before the bracket is no leaf after all.
            open_groups.append((label, []))
        elif symbol == ")":
            if len(open_groups) == 1:
                raise ValueError("a ')' closes nothing")
            label, children = open_groups.pop()
            _, siblings = open_groups[-1]
            siblings.append(Tree(label, tuple(children)))
        elif symbol != ",":
            if previous == "(" and not label_first:
                open_groups[-1] = symbol, siblings  # The first word of a group is its label.
            else:
                siblings.append(Tree(symbol))
        previous = symbol
    if len(open_groups) > 1:
        raise ValueError("a '(' is never closed")
    return roots[0] if len(roots) == 1 else Tree(NO_LABEL, tuple(roots))


def _variable_free(example: Example) -> Tree:
    """A tree with the labels that `cogs_tree` gives: lower-cased lemmas, with `*` joined on and no roles."""
    without_roles = ROLE.sub("", " ".join(example.target))
    return _nest(without_roles.replace("* ", "*").lower(), label_first=True)


def _sql(example: Example) -> Tree:
    """sqlglot's syntax tree, with each table, column and literal as one leaf and table aliases left out."""
    import sqlglot
    from sqlglot import exp

    def convert(node: exp.Expression) -> Tree:
        if isinstance(node, exp.Column | exp.Table | exp.Literal | exp.Identifier):
            return Tree(node.name.strip().lower())
        children = [child for child in node.iter_expressions() if not isinstance(child, exp.TableAlias)]
        return Tree(node.key.upper(), tuple(map(convert, children)))

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        return convert(sqlglot.parse_one(" ".join(example.target), read="sqlite"))  # type: ignore[arg-type]
    except RecursionError:
        raise
    except Exception as error:  # On some malformed queries sqlglot raises errors that are not its own.
        first_line = str(error).partition("\n")[0]
        raise ValueError(first_line[:100].rstrip(".")) from error


PARSERS: dict[str, Callable[[Example], Tree]] = {
    "cogs": cogs_tree,
    "variable_free": _variable_free,
    "brackets": lambda example: _nest(" ".join(example.target), label_first=True),
    "sexpr": lambda example: _nest(" ".join(example.target), label_first=False),
    "sql": _sql,
}


def target_tree(example: Example, form: TreeFormat) -> Tree:
    too_large = f"{example.origin}: the tree passes {MAX_NODES} nodes or {MAX_DEPTH} levels. Shorten or remove it."
    try:
        tree = PARSERS[form](example)
    except RecursionError:
        raise MetacompError(too_large) from None
    except ValueError as error:
        raise MetacompError(
            f"{example.origin}: the target is not a '{form}' tree: {error}. Fix it, or choose another tree format."
        ) from error
    if _is_too_large(tree):
        raise MetacompError(too_large)
    return tree


def _is_too_large(tree: Tree) -> bool:
    """Count level by level, because recursion would fail on a very deep tree."""
    level = [tree]
    nodes = 0
    for _ in range(MAX_DEPTH):
        nodes += len(level)
        level = [child for node in level for child in node.children]
        if not level:
            return nodes > MAX_NODES
    return True


def is_tree(example: Example, form: TreeFormat) -> bool:
    try:
        target_tree(example, form)
    except MetacompError:
        return False
    return True
