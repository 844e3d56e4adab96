"""Targets as trees of frames. A frame is a rule's target side: one word of meaning, with punctuation and slots."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from metacomp.core.brackets import is_balanced
from metacomp.datamodules.grammar.brackets import Brackets
from metacomp.datamodules.grammar.rules import is_slot

MOST_CHILDREN = 3
NEARLY_ALL = 0.95


class Node(NamedTuple):
    frame: str
    """Its slots are numbered in the order of the target."""
    children: tuple["Node", ...] = ()

    def nodes(self) -> Iterator["Node"]:
        """Children before their parent."""
        for child in self.children:
            yield from child.nodes()
        yield self


class _Term(NamedTuple):
    """A word, or a pair of brackets with its label and the terms that it holds."""

    before: str
    inside: tuple["_Term", ...] = ()
    after: str = ""


class TreeReader:
    """Learns how a language's targets are laid out. Without brackets, each word holds all that follows it."""

    def __init__(self, targets: Sequence[str], brackets: Brackets) -> None:
        self.brackets = brackets
        before_openings = [target[i - 1 : i] for target in targets for i, word in enumerate(target) if word in brackets]
        labels = [word for word in before_openings if word and is_balanced(word, brackets)]
        self.label_comes_first = len(labels) >= NEARLY_ALL * len(before_openings)
        """Whether it is `f ( a b )`, and not `( f a b )`."""
        self.separator = self._find_separator([self._terms(t) for t in targets if is_balanced(t, brackets)])
        self._punctuation = {*brackets, *brackets.values(), self.separator}

    def tree(self, target: str) -> Node | None:
        return self._chain(self._terms(target)) if is_balanced(target, self.brackets) else None

    def label(self, frame: str) -> str:
        """Frames that differ only in their number of slots have one label."""
        return "".join(word for word in frame if not is_slot(word) and word not in self._punctuation) or frame

    def _terms(self, target: str) -> tuple[_Term, ...]:
        open_groups: list[tuple[str, list[_Term]]] = [("", [])]
        for word in target:
            siblings = open_groups[-1][1]
            if word in self.brackets:
                has_label = self.label_comes_first and siblings and not siblings[-1].after
                open_groups.append(((siblings.pop().before if has_label else "") + word, []))
            elif word in self.brackets.values():
                before, inside = open_groups.pop()
                if not self.label_comes_first and inside and not inside[0].after:
                    before += inside.pop(0).before
                open_groups[-1][1].append(_Term(before, tuple(inside), word))
            else:
                siblings.append(_Term(word))
        return tuple(open_groups[0][1])

    @staticmethod
    def _find_separator(sequences: list[tuple[_Term, ...]]) -> str:
        """A word that stands in most lists of several terms, and next to never at either end of one."""
        lists, waiting = [], [term for terms in sequences for term in terms]
        while waiting:
            inside = waiting.pop().inside
            waiting += inside
            lists += [inside] if inside else []
        within = Counter(word for terms in lists for word in {term.before for term in terms[1:-1] if not term.after})
        at_an_end = Counter(term.before for terms in lists for term in (terms[0], terms[-1]))
        longer = sum(len(terms) > 1 for terms in lists)
        for word in sorted(within, key=lambda word: (-within[word], word)):
            if 2 * within[word] >= longer and at_an_end[word] <= (1 - NEARLY_ALL) * within[word]:
                return word
        return ""

    def _chain(self, terms: Sequence[_Term]) -> Node:
        node = self._node(terms[-1])
        for term in reversed(terms[:-1]):
            node = Node("\0\1", (self._node(term), node)) if term.after else Node(term.before + "\0", (node,))
        return node

    def _node(self, term: _Term) -> Node:
        arguments: list[list[_Term]] = [[]]
        for each in term.inside:
            if each == _Term(self.separator):
                arguments.append([])
            else:
                arguments[-1].append(each)
        between = self.separator
        if len(arguments) == 1 or not all(arguments):
            arguments, between = [[each] for each in term.inside], ""
        children = [self._chain(argument) for argument in arguments]
        while len(children) > MOST_CHILDREN:
            children[-2:] = [Node(f"\0{between}\1", tuple(children[-2:]))]
        return Node(term.before + between.join(map(chr, range(len(children)))) + term.after, tuple(children))
