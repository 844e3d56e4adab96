"""The logical forms of COGS, ReCOGS and SLOG: as trees, and rewritten without variables."""

import re
from typing import NamedTuple

from metacomp.core.trees import Tree
from metacomp.core.words import Words
from metacomp.datamodules.example import Example

TERM = re.compile(r"(\* )?([^(),]+) \( ([^(),]+?)(?: , ([^(),]+))? \)")
VARIABLE = re.compile(r"(?:x _ )?([0-9]{1,9})")


class Graph(NamedTuple):
    """Nodes are variables and proper names."""

    lemmas: dict[str, str]
    definite: set[str]
    edges: list[tuple[str, str, str]]
    """Head, role and dependent, in the order of the terms."""


def parse(target: Words) -> Graph:
    graph = Graph({}, set(), [])
    for term in re.split(r" (?:;|AND) ", " ".join(target)):
        if not (match := TERM.fullmatch(term)):
            raise ValueError(f"'{term[:60]}' is not a term such as 'cat ( x _ 1 )'")
        star, predicate, first, second = match.groups()
        if second is None:
            graph.lemmas[first] = predicate
            if star:
                graph.definite.add(first)
        else:
            # COGS puts the head's lemma before the role; ReCOGS has named it already.
            lemma, _, role = predicate.partition(" . ")
            graph.lemmas.setdefault(first, lemma)
            graph.edges.append((first, role, second))
    for _, _, name in graph.edges:
        graph.lemmas.setdefault(name, name)
    return graph


def is_primitive(example: Example) -> bool:
    return len(example.source) == 1 and (len(example.target) == 1 or example.target[0] == "LAMBDA")


def cogs_tree(example: Example) -> Tree:
    """Each two-argument term hangs its second argument under its first; of two heads, the later term wins."""
    if is_primitive(example):
        return Tree(example.source[0].lower())
    graph = parse(example.target)
    heads: dict[str, str] = {}
    for head, _, dependent in graph.edges:
        ancestor = head
        while ancestor != dependent and ancestor in heads:
            ancestor = heads[ancestor]
        if ancestor != dependent:  # A relative clause points back at the noun that it hangs from.
            heads[dependent] = head

    def position(node: str) -> int:
        if variable := VARIABLE.fullmatch(node):
            return int(variable[1])
        return example.source.index(node) if node in example.source else -1

    nodes = sorted(graph.lemmas, key=position)

    def under(head: str | None) -> tuple[Tree, ...]:
        return tuple(
            Tree("*" * (node in graph.definite) + graph.lemmas[node].lower(), under(node))
            for node in nodes
            if heads.get(node) == head
        )

    roots = under(None)
    return roots[0] if len(roots) == 1 else Tree("()", roots)


def variable_free(example: Example) -> Words:
    """The target as SLOG writes it: `eat ( agent = * cat , theme = cake )`."""
    if is_primitive(example):
        return example.source
    graph = parse(example.target)
    written: set[str] = set()

    def write(node: str) -> str:
        text = "* " * (node in graph.definite) + graph.lemmas[node]
        if node in written:  # A node that is met again, as a controlled subject is, is only named.
            return text
        written.add(node)
        roles = [f"{role} = {write(dependent)}" for head, role, dependent in graph.edges if head == node]
        return f"{text} ( {' , '.join(roles)} )" if roles else text

    dependents = {dependent for _, _, dependent in graph.edges}
    roots = [node for node in graph.lemmas if node not in dependents] or list(graph.lemmas)
    return tuple(write(roots[0]).split())
