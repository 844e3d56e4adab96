"""Semantic exact match (Wu, Manning & Potts 2023): logical forms that differ only in order and in variable names."""

import re
from collections import Counter
from typing import NamedTuple

import networkx

from metacomp.datamodules.targets.logical_form import TERM

ANY_VARIABLE = re.compile(r"(?:x _ )?[0-9]+")
"""COGS's, or ReCOGS's bare numbers."""


class Term(NamedTuple):
    predicate: str
    """With its `*`, if it has one."""
    arguments: tuple[str, ...]


def same_meaning(first: str, second: str) -> bool:
    """Whether renaming variables, one to one, makes their sets of terms equal. Malformed text matches only itself."""
    if first == second:
        return True
    ours, theirs = _terms(first), _terms(second)
    if ours is None or theirs is None or _outline(ours) != _outline(theirs):
        return False
    return networkx.is_isomorphic(_graph(ours), _graph(theirs), node_match=dict.__eq__, edge_match=dict.__eq__)


def _terms(form: str) -> set[Term] | None:
    terms = set()
    for text in re.split(r" (?:;|AND) ", form):
        match = TERM.fullmatch(text)
        if not match:
            return None
        star, predicate, *arguments = match.groups()
        terms.add(Term((star or "") + predicate, tuple(filter(None, arguments))))
    return terms


def _constant(argument: str) -> str | None:
    """A proper name must stay as it is. A variable may be renamed."""
    return None if ANY_VARIABLE.fullmatch(argument) else argument


def _outline(terms: set[Term]) -> Counter[object]:
    """The terms with their variables blanked. It settles most wrong predictions without a search."""
    return Counter((term.predicate, *map(_constant, term.arguments)) for term in terms)


def _graph(terms: set[Term]) -> networkx.DiGraph:
    """Arguments are nodes. A term of one argument marks its node, and a term of two marks the edge between them."""
    graph = networkx.DiGraph()
    for term in sorted(terms):
        for argument in term.arguments:
            graph.add_node(argument, constant=_constant(argument))
        if len(term.arguments) == 2:
            graph.add_edge(*term.arguments)
        marks = graph.edges[term.arguments] if len(term.arguments) == 2 else graph.nodes[term.arguments[0]]
        marks.setdefault("predicates", set()).add(term.predicate)
    return graph
