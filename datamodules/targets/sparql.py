"""SPARQL queries as lists of conjuncts."""

import re
from itertools import product
from typing import NamedTuple

from metacomp.core.words import Words

QUERY = re.compile(r"((?:SELECT|ASK)[^{}]*) \{ ([^{}]+?)(?: \.)? \}", re.IGNORECASE)


class Conjunct(NamedTuple):
    left: str
    relation: str
    right: str
    is_filter: bool = False

    def __str__(self) -> str:
        text = f"{self.left} {self.relation} {self.right}"
        return f"FILTER ( {text} )" if self.is_filter else text


def read_query(target: Words) -> tuple[str, list[Conjunct]]:
    """What stands before the brace, and the conjuncts. `a r , s b , c` stands for four triples."""
    found = QUERY.fullmatch(" ".join(target))
    if not found:
        raise ValueError("it is not SELECT ... WHERE { ... }, with spaces around its braces and dots")
    conjuncts = []
    for text in found[2].split(" . "):
        match re.split(r"(?<! ,) (?!, )", text):
            case ["FILTER", "(", left, operator, right, ")"]:
                conjuncts.append(Conjunct(left, operator, right, is_filter=True))
            case [left, relations, rights]:
                pairs = product(relations.split(" , "), rights.split(" , "))
                conjuncts += [Conjunct(left, relation, right) for relation, right in pairs]
            case _:
                raise ValueError(f"'{text[:60]}' is neither a triple nor a FILTER ( a != b )")
    return found[1], conjuncts


def write_query(head: str, conjuncts: list[str]) -> list[str]:
    return f"{head} {{ {' . '.join(conjuncts)} }}".split()
