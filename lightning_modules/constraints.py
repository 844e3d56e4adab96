"""Which targets a search may write."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from metacomp.core.brackets import balanced_brackets
from metacomp.core.errors import MetacompError
from metacomp.core.importing import import_extra
from metacomp.core.noting import Notes, Noting
from metacomp.core.words import Words
from metacomp.datamodules.example import Example

SYMBOL = re.compile(r"[()\[\]{},]|[^\s()\[\]{},]+")


class Constraint(Noting):
    """A subclass defines `may_start` and `accepts`. A text's words have one space between them."""

    def may_start(self, source: Words, text: str) -> bool:
        """Whether some accepted target starts with this text, which may end inside a word."""
        raise NotImplementedError(f"{type(self).__name__} must define may_start")

    def accepts(self, source: Words, text: str) -> bool:
        raise NotImplementedError(f"{type(self).__name__} must define accepts")

    def finished(self, source: Words, text: str) -> str:
        """A text that has reached the limit on its length, completed if that can be done."""
        return text

    def brackets(self) -> Mapping[str, str]:
        """Opening and closing characters that balance in every accepted target. A search counts those itself."""
        return {}

    def brackets_for(self, source: Words) -> dict[str, str]:
        """Less those that the source has, which may be copied, as in `:)`."""
        text = "".join(source)
        return {opening: closing for opening, closing in self._pairs if opening not in text and closing not in text}

    @cached_property
    def _pairs(self) -> list[tuple[str, str]]:
        pairs = list(self.brackets().items())
        for opening, closing in pairs:
            if len(opening) != 1 or len(closing) != 1 or opening == closing:
                raise MetacompError(
                    f"{type(self).__name__}.brackets gave {opening!r} and {closing!r}. Give two different characters."
                )
        return pairs


class Brackets(Constraint):
    """Brackets balance, and the label of each is a word of train's targets or of the source."""

    def take_notes(self, train: Sequence[Example]) -> Notes:
        texts = list({" ".join(example.target) for example in train})
        brackets = balanced_brackets(texts)
        return {
            "brackets": brackets,
            "label_comes_first": 2 * sum(text[0] in brackets for text in texts) < len(texts),
            "before_closing": " " * any(f" {closing}" in text for text in texts for closing in brackets.values()),
            "symbols": sorted({symbol for text in texts for symbol in SYMBOL.findall(text)}),
        }

    def may_start(self, source: Words, text: str) -> bool:
        return self._awaited(source, text) is not None

    def accepts(self, source: Words, text: str) -> bool:
        return bool(text) and self._awaited(source, f"{text} ") == []

    def finished(self, source: Words, text: str) -> str:
        words = text.split()
        while words and self._awaited(source, f"{' '.join(words)} ") is None:  # It stopped inside a label.
            words.pop()
        text = " ".join(words)
        return self.notes["before_closing"].join([text, *reversed(self._awaited(source, text) or [])])

    def brackets(self) -> Mapping[str, str]:
        return self.notes["brackets"]

    @cached_property
    def _symbols(self) -> set[str]:
        return set(self.notes["symbols"])

    @cached_property
    def _label_comes_first(self) -> bool:
        return self.notes["label_comes_first"]

    def _awaited(self, source: Words, text: str) -> list[str] | None:
        """The brackets that would close the text, the innermost last. None if it is wrong already."""
        brackets, known = self.brackets_for(source), self._symbols
        closings = set(brackets.values())
        to_label = -1 if self._label_comes_first else 1
        symbols, awaited = SYMBOL.findall(text), []
        for place, symbol in enumerate(symbols):
            if symbol in brackets:
                awaited.append(brackets[symbol])
                at = place + to_label
                if 0 <= at < len(symbols) and symbols[at] not in known:
                    may_go_on = at == len(symbols) - 1 and not text.endswith(" ")
                    if not self._is_new_label(symbols[at], source, may_go_on):
                        return None
            elif symbol in closings and (not awaited or awaited.pop() != symbol):
                return None
        return awaited

    def _is_new_label(self, symbol: str, source: Words, may_go_on: bool) -> bool:
        if self._label_comes_first and not any(map(str.isalnum, symbol)):  # A sign, as in `x < ( ...`.
            return True
        in_source = " ".join(source).casefold()
        if may_go_on:
            return symbol.casefold() in in_source or any(known.startswith(symbol) for known in self._symbols)
        return bool(re.search(rf"(?<!\w){re.escape(symbol.casefold())}(?!\w)", in_source))


class LarkGrammar(Constraint):
    """A grammar in Lark's notation, as llguidance reads it."""

    grammar: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._matcher.is_error():
            raise ValueError(
                f"the grammar is faulty: {self._matcher.get_error().strip().splitlines()[0]}. Fix its file"
            )
        return self

    def may_start(self, source: Words, text: str) -> bool:
        return self._after(text) is not None

    def accepts(self, source: Words, text: str) -> bool:
        matcher = self._after(text)
        return matcher is not None and matcher.is_accepting()

    @cached_property
    def _matcher(self) -> Any:
        llguidance = import_extra("llguidance", "constrained", "A grammar file")
        return llguidance.LLMatcher(llguidance.LLTokenizer("byte"), self.grammar, log_level=0)

    def _after(self, text: str) -> Any:
        matcher, tokens = self._matcher.deep_copy(), list(text.encode())
        return matcher if matcher.try_consume_tokens(tokens) == len(tokens) else None
