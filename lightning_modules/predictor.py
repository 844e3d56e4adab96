"""What a predictor is: sources in, scored predictions out. Scoring, `predict` and the report know no more."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.words import Words, spaced
from metacomp.datamodules.example import Example
from metacomp.lightning_modules.constraints import Constraint

LengthPenalty = Annotated[float, Field(ge=0, le=50)]
"""A length to a higher power may be more than a float can hold."""


class Prediction(NamedTuple):
    text: str
    score: float = 0.0


class Search(Settings):
    beam: PositiveInt = 1
    length_penalty: LengthPenalty = 1.0
    length_base: NonNegativeInt | None = None
    """A prediction may have `length_base + length_ratio * source length` tokens. None: the longest training target."""
    length_ratio: NonNegativeFloat = 8.0
    batch_tokens: PositiveInt = 6_000
    """Source tokens searched at once, times the beam."""

    constraint: Constraint | None = Field(default=None, exclude=True)

    _wanted: int | None = None

    @property
    def wanted(self) -> int:
        """How many of each source's predictions will be read. A search for fewer can stop sooner."""
        return self._wanted or self.beam

    def for_best(self, count: int) -> "Search":
        search = self.model_copy()
        search._wanted = count
        return search

    def limit(self, source_length: int) -> int:
        return (self.length_base or 0) + int(self.length_ratio * source_length)


class Predictor:
    """A subclass takes its settings as keyword arguments, and defines `predict`, usually with `fit` and `load`."""

    def fit(self, examples: Sequence[Example], folder: Path, seed: int) -> None:
        """Learn from the training examples, and write what was learned into `folder`, which is empty."""

    def load(self, folder: Path) -> None:
        """Read what `fit` wrote. This is always called before `predict`, perhaps in another process."""

    def predict(self, sources: Sequence[Words], search: Search) -> Sequence[Sequence[Prediction]]:
        """For each source, up to `search.beam` predictions, best first. An empty list means no answer."""
        raise NotImplementedError(f"{type(self).__name__} must define predict")

    def losses(self, examples: Sequence[Example]) -> Sequence[float]:
        """Each target's negative log-likelihood. Only the `loss` metric needs it."""
        raise MetacompError(f"{type(self).__name__} gives no losses. Choose another metric than loss.")

    def parses(self, source: Words) -> bool | None:
        """For a parser: whether it has an answer. The sources that it parses are then also scored apart."""
        return None

    def explain(self, source: Words) -> str | None:
        """For a parser: how it came to its answer, on one line."""
        return None

    def usage(self) -> Mapping[str, int]:
        """What its answers have taken so far, such as `tokens_in`. The result and the report show it."""
        return {}

    def expected_usage(self, train: Sequence[Example], sources: Sequence[Words]) -> Mapping[str, int]:
        """What it would take to answer these, for a dry run. It is asked before `fit`."""
        return {}

    def tokens(self, source: Words) -> Sequence[str]:
        """What it cuts a source into. The limit on a source's length counts these."""
        return source

    def knows(self, token: str) -> bool:
        """Whether training showed it this source token."""
        return True


def ranked_predictions(predictor: Predictor, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
    """At least one prediction for each source, spaced as targets are. Each distinct source is asked for once."""
    distinct = [source for source in dict.fromkeys(sources) if source]
    answers = list(predictor.predict(distinct, search)) if distinct else []
    name = f"{type(predictor).__name__}.predict"
    if len(answers) != len(distinct):
        raise MetacompError(f"{name} gave {len(answers)} answers for {len(distinct)} sources. Give one for each.")
    found = {}
    for source, ranked in zip(distinct, answers, strict=True):
        if not isinstance(ranked, list | tuple) or not all(map(_is_prediction, ranked)):
            raise MetacompError(f"{name} gave {ranked!r:.80} for a source. Give a list of Prediction(text, score).")
        tidy = [Prediction(spaced(text), float(score)) for text, score in ranked]
        found[source] = tidy or [Prediction("", -math.inf)]
    return [found.get(source) or [Prediction("")] for source in sources]


def _is_prediction(value: object) -> bool:
    return isinstance(value, Prediction) and isinstance(value.text, str)
