"""COGS's logical forms without variables, and the way back to the published ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.form import Form, Notes
from metacomp.datamodules.targets.logical_form import VARIABLE, is_primitive, parse, variable_free

MOST_DEPTH = 100
CONTROL = "xcomp"
"""The role whose verb has no subject of its own in the sentence."""


@dataclass
class _Node:
    lemma: str
    is_definite: bool
    roles: list[tuple[str, "_Node"]] = field(default_factory=list)
    position: int = -1

    @property
    def is_name(self) -> bool:
        """A name stands for itself, in place of a variable."""
        return self.lemma[0].isupper()


class VariableFree(Form):
    trees = "variable_free"

    def there(self, source: Words, target: Words) -> Words:
        try:
            return variable_free(Example(source, target))
        except ValueError as error:
            raise ValueError(f"the target is not a logical form of COGS's kind: {error}") from error

    def take_notes(self, train: Sequence[Example]) -> Notes:
        """The lemmas of each source word that has any, and the targets of the one-word examples."""
        lemmas: dict[str, set[str]] = {}
        primitives = {}
        for example in train:
            if is_primitive(example):
                primitives[example.source[0]] = " ".join(example.target)
                continue
            with suppress(ValueError):  # `there` reports it, with its line.
                for node, lemma in parse(example.target).lemmas.items():
                    variable = VARIABLE.fullmatch(node)
                    if variable and int(variable[1]) < len(example.source):
                        lemmas.setdefault(example.source[int(variable[1])], set()).add(lemma)
        return {"lemmas": {word: sorted(each) for word, each in sorted(lemmas.items())}, "primitives": primitives}

    def back(self, source: Words, target: Words) -> Sequence[str]:
        if len(source) == 1:
            return self.notes["primitives"][source[0]].split() if target == source else target
        nodes = list(_in_sentence_order(_read(target)))
        self._place(nodes, source)

        def argument(node: _Node) -> str:
            return node.lemma if node.is_name else f"x _ {node.position}"

        definite = [f"* {node.lemma} ( {argument(node)} ) ;" for node in nodes if node.is_definite]
        terms = []
        for node in nodes:
            is_noun = all(role.startswith("nmod") for role, _ in node.roles)
            if is_noun and not node.is_definite and not node.is_name:
                terms.append(f"{node.lemma} ( {argument(node)} )")
            terms += [f"{node.lemma} . {role} ( {argument(node)} , {argument(child)} )" for role, child in node.roles]
        return " ".join([*definite, " AND ".join(terms)]).split()

    def _place(self, nodes: Sequence[_Node], source: Words) -> None:
        """Give each node the next word of the source that can have its lemma. An unseen word is its own lemma."""
        words, lemmas = iter(enumerate(source)), self.notes["lemmas"]
        for node in nodes:
            fitting = (place for place, word in words if word == node.lemma or node.lemma in lemmas.get(word, ()))
            node.position = next(fitting, -1)
            if node.position < 0:
                raise ValueError(f"the source has no word for {node.lemma}")


def _read(words: Sequence[str]) -> _Node:
    """Parse `eat ( agent = * cat , theme = cake )`."""
    ahead = ["", *reversed(words)]  # The next word is the last.

    def take() -> str:
        if len(ahead) == 1:
            raise ValueError("the form ends too soon")
        return ahead.pop()

    def node(depth: int) -> _Node:
        if depth > MOST_DEPTH:
            raise ValueError("the form is too deep")
        first = take()
        made = _Node(take(), True) if first == "*" else _Node(first, False)
        separator = "("
        while ahead[-1] == separator:
            take()
            role = " ".join(iter(take, "="))
            made.roles.append((role, node(depth + 1)))
            separator = ","
        if made.roles and take() != ")":
            raise ValueError("a bracket is not closed")
        return made

    root = node(0)
    if len(ahead) > 1:
        raise ValueError("words follow the form")
    return root


def _in_sentence_order(node: _Node, controller: _Node | None = None) -> Iterator[_Node]:
    """A verb stands after its first argument, and a noun before its modifier. A controlled subject is not repeated."""
    rest = node.roles
    if node.roles and not node.roles[0][0].startswith("nmod"):
        (role, subject), *rest = node.roles
        if controller is None:
            yield from _in_sentence_order(subject)
        elif subject in (controller, _Node(controller.lemma, controller.is_definite)):
            node.roles[0] = role, controller
        else:
            raise ValueError("the controlled subject is not the verb's subject")
    yield node
    for role, child in rest:
        yield from _in_sentence_order(child, node.roles[0][1] if role == CONTROL else None)
