"""Reversible forms: a model learns the targets in an easier form, and its predictions are turned back."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel

from metacomp.core.errors import MetacompError
from metacomp.core.files import REPEAT_COMMAND, read_record, with_checksum, write_json
from metacomp.core.noting import Notes, Noting
from metacomp.core.words import Words
from metacomp.datamodules.example import NO_ORIGIN, Corpus, Example, check_length
from metacomp.datamodules.targets.trees import TreeFormat

FORMAT = 2
MOST_CHECKED = 5_000
MOST_LOST = 0.02

log = logging.getLogger(__name__)


class Form(Noting):
    """A subclass defines `there` and `back`. Either may raise `ValueError` for a target that it cannot read."""

    trees: ClassVar[TreeFormat | None] = None
    """The format of what `there` gives. None: the dataset's own."""

    def there(self, source: Words, target: Words) -> Sequence[str]:
        raise NotImplementedError(f"{type(self).__name__} must define there")

    def back(self, source: Words, target: Words) -> Sequence[str]:
        raise NotImplementedError(f"{type(self).__name__} must define back")

    def shown(self, source: Words) -> Sequence[str]:
        """What the model reads in place of this source."""
        return source

    def fitted(self, train: Sequence[Example]) -> Self:
        """With its notes. A form that cannot restore the training targets is refused: nothing could be right."""
        form = self.with_notes(self.take_notes(train))
        checked = train[:: 1 + len(train) // MOST_CHECKED]
        pairs = zip(checked, form.converted(checked), strict=True)
        lost = [old for old, new in pairs if form.restore(old.source, new.target) != old.target]
        if lost:
            cause = f"dataset.via cannot restore {len(lost):,} of the {len(checked):,} training targets that were tried"
            cause += f", such as that of '{lost[0].texts()[0][:80]}'."
            if len(lost) > MOST_LOST * len(checked):
                raise MetacompError(f"{cause} Leave dataset.via unset, or choose a form that fits them.")
            log.warning("%s Predictions of their kind will count as wrong.", cause)
        return form

    def converted(self, examples: Sequence[Example]) -> list[Example]:
        """The examples as the model learns them."""
        return [self._convert(example) for example in examples]

    def converted_corpus(self, corpus: Corpus) -> Corpus:
        evaluation = {name: self.converted(examples) for name, examples in corpus.evaluation.items()}
        return replace(corpus, train=self.converted(corpus.train), evaluation=evaluation)

    def _convert(self, example: Example) -> Example:
        try:
            target = self._as_words(self.there(example.source, example.target), "there")
        except (ValueError, RecursionError) as error:
            raise MetacompError(
                f"{_place_of(example)}: {error}. Leave dataset.via unset, or fix the target."
            ) from error
        source = self.source_words(example.source)
        for side, words in ("source", source), ("target", target):
            if not words:
                raise MetacompError(f"{example.origin}: {type(self).__name__} leaves the {side} empty. Keep a word.")
            check_length(words, f"{example.origin}: after dataset.via, the {side}")
        return replace(example, source=source, target=target, origin=f"{_place_of(example)}, after dataset.via")

    def source_words(self, source: Words) -> Words:
        return self._as_words(self.shown(source), "shown")

    def restore(self, source: Words, prediction: Words) -> Words:
        """The published form. A prediction that is malformed is returned as it is."""
        try:
            return self._as_words(self.back(source, prediction), "back")
        except (ValueError, LookupError, RecursionError):
            return prediction

    def _as_words(self, words: Sequence[str], method: str) -> Words:
        if isinstance(words, str) or words is None:
            raise MetacompError(f"{type(self).__name__}.{method} gave {words!r:.80}. Give a list of words.")
        return tuple(" ".join(words).split())

    def save(self, path: Path) -> None:
        write_json(path, with_checksum(FORMAT, {"notes": self.notes}))

    def loaded(self, path: Path) -> Self:
        return self.with_notes(read_record(path, FORMAT, _Stored, REPEAT_COMMAND, _with_notes_nested).notes)


def _place_of(example: Example) -> str:
    """A benchmark's examples have no line to name."""
    return f"'{example.texts()[0][:80]}'" if example.origin == NO_ORIGIN else example.origin


class _Stored(BaseModel):
    notes: Notes


def _with_notes_nested(stored: Notes) -> Notes:
    """Format 1 was for COGS alone."""
    if stored["format"] == 1:
        return {"notes": {key: stored[key] for key in ("lemmas", "primitives")}}
    return stored
