"""Which targets a search may write."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import model_validator

from metacomp.core.brackets import balanced_brackets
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

    @cached_property
    def _symbols(self) -> set[str]:
        return set(self.notes["symbols"])

    def _awaited(self, source: Words, text: str) -> list[str] | None:
        """The brackets that would close the text, the innermost last. None if it is wrong already."""
        in_source = " ".join(source).casefold()
        # A bracket that the source has may be copied, as in `:)`.
        brackets = {a: b for a, b in self.notes["brackets"].items() if a not in in_source and b not in in_source}
        symbols, awaited = SYMBOL.findall(text), []
        for place, symbol in enumerate(symbols):
            if symbol in brackets:
                awaited.append(brackets[symbol])
                at = place - 1 if self.notes["label_comes_first"] else place + 1
                may_go_on = at == len(symbols) - 1 and not text.endswith(" ")
                if 0 <= at < len(symbols) and not self._is_label(symbols[at], in_source, may_go_on):
                    return None
            elif symbol in brackets.values() and (not awaited or awaited.pop() != symbol):
                return None
        return awaited

    def _is_label(self, symbol: str, in_source: str, may_go_on: bool) -> bool:
        is_a_sign = self.notes["label_comes_first"] and not any(map(str.isalnum, symbol))  # As in `x < ( ...`.
        if symbol in self._symbols or is_a_sign:
            return True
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
