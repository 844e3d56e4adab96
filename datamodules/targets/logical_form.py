"""The logical forms of COGS, ReCOGS and SLOG: as trees, and rewritten without variables."""

import re
from typing import NamedTuple

from metacomp.core.trees import Tree
from metacomp.core.words import Words
from metacomp.datamodules.example import Example

# As `* cat ( x _ 1 )` or `eat . agent ( x _ 2 , x _ 1 )`. The groups are the star, the predicate and the arguments.
TERM = re.compile(r"(\* )?([^(),]+) \( ([^(),]+?)(?: , ([^(),]+))? \)")
VARIABLE = re.compile(r"x _ ([0-9]{1,9})")


class Graph(NamedTuple):
    """A logical form whose nodes are its variables and proper names."""

    lemmas: dict[str, str]
    """Each node's word."""
    definite: set[str]
    """The nodes that are marked with `*`."""
    edges: list[tuple[str, str, str]]
    """Head, role and dependent, in the order of the terms."""


def parse(target: Words) -> Graph:
    graph = Graph({}, set(), [])
    for term in re.split(r" (?:;|AND) ", " ".join(target)):
        match = TERM.fullmatch(term)
        if not match:
            raise ValueError(f"'{term[:60]}' is not a term such as 'cat ( x _ 1 )'")
        star, predicate, first, second = match.groups()
        if second is None:
            graph.lemmas[first] = predicate
            if star:
                graph.definite.add(first)
        else:
            # COGS writes `lemma . role`. ReCOGS writes no lemma here, because an earlier term has given it.
            lemma, _, role = predicate.partition(" . ")
            graph.lemmas.setdefault(first, lemma)
            graph.edges.append((first, role, second))
    for _, _, name in graph.edges:
        graph.lemmas.setdefault(name, name)
    return graph


def is_primitive(example: Example) -> bool:
    return len(example.source) == 1 and (len(example.target) == 1 or example.target[0] == "LAMBDA")


def cogs_tree(example: Example) -> Tree:
    """Each two-argument term makes its second argument a child of its first. Of two parents, the later one wins."""
    if is_primitive(example):
        return Tree(example.source[0].lower())
    graph = parse(example.target)
    heads: dict[str, str] = {}
    for head, _, dependent in graph.edges:
        ancestor = head
        while ancestor != dependent and ancestor in heads:
            ancestor = heads[ancestor]
        if ancestor != dependent:  # Skip an edge that makes a cycle, as from a relative clause back to its noun.
            heads[dependent] = head

    def position(node: str) -> int:
        """The node's place in the sentence."""
        variable = VARIABLE.fullmatch(node)
        if variable:
            return int(variable[1])
        return example.source.index(node) if node in example.source else -1

    # ReCOGS's variables are bare numbers, and may be random. Its terms are in the order of the sentence.
    is_recogs = all(node.isdecimal() for node in graph.lemmas)
    nodes = list(graph.lemmas) if is_recogs else sorted(graph.lemmas, key=position)

    def label(node: str) -> str:
        lemma = graph.lemmas[node].lower()
        return f"*{lemma}" if node in graph.definite else lemma

    def children_of(head: str | None) -> tuple[Tree, ...]:
        return tuple(Tree(label(node), children_of(node)) for node in nodes if heads.get(node) == head)

    roots = children_of(None)
    return roots[0] if len(roots) == 1 else Tree("()", roots)


def variable_free(example: Example) -> Words:
    """The target as SLOG writes it: `eat ( agent = * cat , theme = cake )`."""
    if is_primitive(example):
        return example.source
    graph = parse(example.target)
    written: set[str] = set()

    def write(node: str) -> str:
        text = graph.lemmas[node]
        if node in graph.definite:
            text = f"* {text}"
        if node in written:  # A node that occurs again, such as a controlled subject, is written without its roles.
            return text
        written.add(node)
        roles = [f"{role} = {write(dependent)}" for head, role, dependent in graph.edges if head == node]
        return f"{text} ( {' , '.join(roles)} )" if roles else text

    dependents = {dependent for _, _, dependent in graph.edges}
    roots = [node for node in graph.lemmas if node not in dependents] or list(graph.lemmas)
    return tuple(write(roots[0]).split())
