"""Targets as trees, for the tree kernels."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Literal

from metacomp.core.errors import MetacompError
from metacomp.core.trees import Tree
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.logical_form import cogs_tree
from metacomp.datamodules.targets.sparql import read_query

MAX_NODES = 500
MAX_DEPTH = 100
SAMPLED_TREES = 200
NEARLY_ALL = 0.9

TreeFormat = Literal["cogs", "variable_free", "brackets", "sexpr", "sql", "sparql", "clauses", "prefix"]

SYMBOL = re.compile(r"""[(),]|"[^"]*"|[^\s(),]+""")  # A bracket or comma, a quoted string, or a word.
SQUARE_SYMBOL = re.compile(r"(?<!\S)\[(?=\S)|\S+")  # The bracket of `[IN:CALL`, or a word. So `:)` is a word.
ROLE = re.compile(r"(?<=[(,] )[^(),=]+= ")  # As `agent = ` in `eat ( agent = cat )`.
PREFIX_FUNCTION = re.compile(r"_|argm(in|ax)_|sum_|(answer|count|not)$")
PREFIX_PAIRS = ("_equals", "_services", "_miles_distant")  # They take two arguments.
NO_LABEL = "()"


def _nest(symbols: Sequence[str], label_first: bool, brackets: str = "()") -> Tree:
    """Parse `f ( a , b )` if `label_first`, and otherwise `( f a b )`.

    A group with no label gets `NO_LABEL`. So does the root, if several trees stand side by side.
    """
    roots: list[Tree] = []
    open_groups = [(NO_LABEL, roots)]  # Each has its label and its children so far.
    opening, closing = brackets[0], brackets[1]
    previous = ","
    for symbol in symbols:
        _, siblings = open_groups[-1]
        if symbol == opening:
            label = NO_LABEL
            if label_first and previous not in ("(", ")", ","):
                label = siblings.pop().label  # The word before the bracket is no leaf after all.
            open_groups.append((label, []))
        elif symbol == closing:
            if len(open_groups) == 1:
                raise ValueError(f"a '{closing}' closes nothing")
            label, children = open_groups.pop()
            _, siblings = open_groups[-1]
            siblings.append(Tree(label, tuple(children)))
        elif symbol != ",":
            if previous == opening and not label_first:
                open_groups[-1] = symbol, siblings  # The first word of a group is its label.
            else:
                siblings.append(Tree(symbol))
        previous = symbol
    if len(open_groups) > 1:
        raise ValueError(f"a '{opening}' is never closed")
    return roots[0] if len(roots) == 1 else Tree(NO_LABEL, tuple(roots))


def _variable_free(example: Example) -> Tree:
    """A tree with the labels that `cogs_tree` gives: lower-cased lemmas, with `*` joined on and no roles."""
    without_roles = ROLE.sub("", " ".join(example.target))
    return _nest(SYMBOL.findall(without_roles.replace("* ", "*").lower()), label_first=True)


def _sexpr(example: Example) -> Tree:
    """In round brackets, or in square ones as TOP's `[IN:CALL [SL:WHO Kai ] ]`."""
    text = " ".join(example.target)
    if text.startswith("["):
        spaced = re.sub(r"^\[ | \[ ", " [", text) if text.startswith("[ ") else text
        return _nest(SQUARE_SYMBOL.findall(spaced), label_first=False, brackets="[]")
    return _nest(SYMBOL.findall(text), label_first=False)


def _sparql(example: Example) -> Tree:
    """What is selected, over the conjuncts. A triple is its relation over its two ends."""
    head, conjuncts = read_query(example.target)
    return Tree(head, tuple(Tree(each.relation, (Tree(each.left), Tree(each.right))) for each in conjuncts))


def _prefix(example: Example) -> Tree:
    """ATIS's FunQL, in which only a list has brackets: `_flight ( or _day_2 day monday _airport all )`."""
    ahead = list(reversed(example.target))  # The next word is the last.

    def take() -> str:
        if not ahead or ahead[-1] == ")":
            raise ValueError("a function lacks its argument")
        return ahead.pop()

    def term() -> Tree:
        word = take()
        if word == "(":
            label, items = take(), []
            while ahead[-1:] != [")"]:
                items.append(term())
            ahead.pop()
            return Tree(label, tuple(items))
        if word in PREFIX_PAIRS:
            return Tree(word, (term(), term()))
        if PREFIX_FUNCTION.match(word):
            return Tree(word, (term(),))
        return Tree(word) if word == "all" else Tree(word, (Tree(take()),))  # A type, and its value.

    tree = term()
    if ahead:
        raise ValueError(f"'{ahead[-1]}' follows the end")
    return tree


def _clauses(example: Example) -> Tree:
    """A word in capitals starts a clause, unless it is copied from the source as it stands."""
    source = " ".join(example.source)
    clauses: list[list[str]] = []
    for word in example.target:
        if word.isalpha() and word.isupper() and not re.search(rf"\b{word}\b", source):
            clauses.append([word])
        elif clauses:
            clauses[-1].append(word)
        else:
            raise ValueError("it does not start with a keyword in capitals")
    return Tree(NO_LABEL, tuple(Tree(keyword, tuple(map(Tree, words))) for keyword, *words in clauses))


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
    "brackets": lambda example: _nest(SYMBOL.findall(" ".join(example.target)), label_first=True),
    "sexpr": _sexpr,
    "sql": _sql,
    "sparql": _sparql,
    "clauses": _clauses,
    "prefix": _prefix,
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


def tree_or_none(example: Example, form: TreeFormat) -> Tree | None:
    try:
        return target_tree(example, form)
    except MetacompError:
        return None


def is_tree(example: Example, form: TreeFormat) -> bool:
    return tree_or_none(example, form) is not None


def check_format_fits(examples: Sequence[Example], form: TreeFormat) -> None:
    """Refuse a format that takes the targets' brackets for words, and so reads each target as one flat list."""
    sample = examples[:: max(1, len(examples) // SAMPLED_TREES)]
    misread = [example for example in sample if _is_flat_with_brackets(target_tree(example, form))]
    if len(misread) > NEARLY_ALL * len(sample):
        raise MetacompError(
            f"{misread[0].origin}: as a '{form}' tree, this target and nearly all others are flat, though they hold "
            "brackets. Choose another tree format: sexpr reads [f a ], and sparql reads { a r b . c r d }."
        )


def _is_flat_with_brackets(tree: Tree) -> bool:
    """A bracket that is read leaves no word behind. Round ones inside, as in `FILTER ( ... )`, are no structure."""
    return tree.label == NO_LABEL and any(child.label.startswith(("[", "{")) for child in tree.children)
