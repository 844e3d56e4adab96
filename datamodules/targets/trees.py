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

SYMBOL = re.compile(r"""[(),]|"[^"]*"|[^\s(),]+""")


def _nest(text: str, label_first: bool) -> Tree:
    """Parse `f ( a , b )`, or `( f a b )`. A group with no label, or several trees side by side, is labelled `()`."""
    stack: list[tuple[str, list[Tree]]] = [("()", [])]
    previous = ","
    for symbol in SYMBOL.findall(text):
        siblings = stack[-1][1]
        if symbol == "(":
            stack.append((siblings.pop().label if label_first and previous not in "()," else "()", []))
        elif symbol == ")":
            if len(stack) == 1:
                raise ValueError("a ')' closes nothing")
            label, children = stack.pop()
            stack[-1][1].append(Tree(label, tuple(children)))
        elif symbol != "," and previous == "(" and not label_first:
            stack[-1] = symbol, siblings
        elif symbol != ",":
            siblings.append(Tree(symbol))
        previous = symbol
    if len(stack) > 1:
        raise ValueError("a '(' is never closed")
    roots = stack[0][1]
    return roots[0] if len(roots) == 1 else Tree("()", tuple(roots))


def _variable_free(example: Example) -> Tree:
    """The labels of a COGS tree: lower-cased lemmas, `*` joined on, and no roles."""
    without_roles = re.sub(r"(?<=[(,] )[^(),=]+= ", "", " ".join(example.target))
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
        raise ValueError(str(error).partition("\n")[0][:100].rstrip(".")) from error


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
    level, nodes = [tree], 0
    for _ in range(MAX_DEPTH):
        nodes += len(level)
        if not (level := [child for node in level for child in node.children]):
            break
    if level or nodes > MAX_NODES:
        raise MetacompError(too_large)
    return tree


def is_tree(example: Example, form: TreeFormat) -> bool:
    try:
        target_tree(example, form)
    except MetacompError:
        return False
    return True
