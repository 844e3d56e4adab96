"""Ordered, labelled trees."""

from collections.abc import Iterator
from typing import NamedTuple


class Tree(NamedTuple):
    label: str
    children: tuple["Tree", ...] = ()

    def __str__(self) -> str:
        return f"{self.label}({', '.join(map(str, self.children))})" if self.children else self.label

    def nodes(self) -> Iterator["Tree"]:
        """Every subtree, children before their parent."""
        for child in self.children:
            yield from child.nodes()
        yield self
