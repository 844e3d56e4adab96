"""Examples, and the sets of them that a dataset gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from metacomp.core.errors import BadSettings, MetacompError
from metacomp.core.files import digest
from metacomp.core.words import Words, to_words

MAX_TOKENS = 2_000
NO_ORIGIN = "an example"


def check_length(tokens: Sequence[object], what: str) -> None:
    if len(tokens) > MAX_TOKENS:
        raise BadSettings(f"{what} has {len(tokens):,} tokens, and the limit is {MAX_TOKENS:,}. Split or remove it.")


@dataclass(frozen=True, slots=True)
class Example:
    source: Words
    target: Words
    case: str = ""
    origin: str = field(default=NO_ORIGIN, compare=False, repr=False)
    """Where it was read, for messages."""
    written: str | None = field(default=None, compare=False, repr=False)
    """The target as it was read, if that is not its words with one space between them."""

    @classmethod
    def from_text(cls, source: str, target: str, case: str = "", origin: str = NO_ORIGIN) -> "Example":
        target_words, target = to_words(target), target.strip()
        written = None if " ".join(target_words) == target else target
        example = cls(to_words(source), target_words, " ".join(to_words(case)), origin, written)
        for side, words in ("source", example.source), ("target", example.target):
            if not words:
                raise MetacompError(f"{origin}: the {side} is empty. Fill it in, or delete the row.")
            check_length(words, f"{origin}: the {side}")
        return example

    def written_target(self) -> str:
        """With its own line breaks and spaces, unless the target has been replaced since it was read."""
        if self.written is not None and to_words(self.written) == self.target:
            return self.written
        return " ".join(self.target)

    def texts(self) -> tuple[str, str, str]:
        return " ".join(self.source), " ".join(self.target), self.case


class NewExamples(NamedTuple):
    """What one augmenter adds to training."""

    examples: Sequence[Example]
    share: float
    """How much of the batches they fill."""


@dataclass(frozen=True)
class Corpus:
    train: Sequence[Example]
    evaluation: Mapping[str, Sequence[Example]]
    case_groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Sets of cases that are also scored together."""
    database: bytes | None = None
    """An SQLite file that the targets query."""
    dev_held_out: bool = False
    """Whether dev was taken out of train."""
    set_notes: Mapping[str, str] = field(default_factory=dict)
    """A few words on what an evaluation set measures, shown beside its scores."""
    spread: Literal["ci", "sd"] = "ci"
    """What papers on this benchmark put after ±: the 95% interval, or the standard deviation."""

    def checksums(self) -> dict[str, str]:
        sets = {"train": self.train, **self.evaluation}
        return {name: digest([example.texts() for example in examples]) for name, examples in sets.items()}
