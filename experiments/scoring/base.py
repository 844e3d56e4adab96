"""What a metric is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, ClassVar, NamedTuple

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.example import Corpus, Example
from metacomp.lightning_modules.predictor import Predictor

Verdict = bool | float
"""One example's score. True and False mean right and wrong."""


@dataclass(frozen=True)
class PredictedSet:
    """All that a metric may look at."""

    examples: Sequence[Example]
    predictions: Sequence[str]
    database: bytes | None = None
    predictor: Predictor | None = None
    """Absent when stored predictions are scored."""

    @cached_property
    def targets(self) -> list[str]:
        return [" ".join(example.target) for example in self.examples]


class Measurement(NamedTuple):
    score: float
    verdicts: Sequence[Verdict] | None = None
    signature: str | None = None
    """The settings behind the score, as sacreBLEU states them."""
    counts: Mapping[str, int] = {}
    """Further figures for `result.json`."""


@dataclass(frozen=True)
class MetricInfo:
    """How to show and compare a metric's scores. Results store this, so a report needs none of the metric's code."""

    title: str
    scale: float
    higher_is_better: bool
    decimals: int

    @property
    def unit(self) -> str:
        return f"{self.title} (%)" if self.scale == 100 else self.title

    def show(self, score: float) -> str:
        return f"{score * self.scale:.{self.decimals}f}"

    def merit(self, score: float) -> float:
        """The score, with the sign that makes higher better."""
        return score if self.higher_is_better else -score


class Metric(Settings):
    """A subclass declares its settings as fields, and defines `verdict` for one example or `score` for a whole set."""

    title: ClassVar[str] = ""
    """By default, the name of the class."""
    higher_is_better: ClassVar[bool] = True
    scale: ClassVar[float] = 1
    """Tables show the score times this. 100 turns a share into a percentage."""
    decimals: ClassVar[int | None] = None
    """By default, 1 for a percentage and otherwise 3."""

    needs_database: ClassVar[bool] = False
    needs_losses: ClassVar[bool] = False
    """Whether it asks the predictor for its losses, in place of reading predictions."""

    def verdict(self, example: Example, prediction: str) -> Verdict:
        """The set's score is the mean of these, unless `score` is defined too."""
        raise NotImplementedError

    def score(self, examples: Sequence[Example], predictions: Sequence[str]) -> float:
        return fmean(map(self.verdict, examples, predictions))

    def check(self, corpus: Corpus) -> None:
        """Called before training, to refuse data that it cannot score."""

    def measure(self, predicted: PredictedSet) -> Measurement:
        has_verdicts = type(self).verdict is not Metric.verdict
        has_own_score = type(self).score is not Metric.score
        if not (has_verdicts or has_own_score):
            raise MetacompError(f"{type(self).__name__} scores nothing. Define its verdict or its score.")
        examples, predictions = predicted.examples, predicted.predictions
        verdicts = list(map(self._plain, map(self.verdict, examples, predictions))) if has_verdicts else None
        score = self._plain(self.score(examples, predictions)) if has_own_score else fmean(verdicts or [])
        return Measurement(float(score), verdicts)

    def _plain(self, value: Any) -> Verdict:
        """A NumPy or PyTorch number as one that JSON can hold."""
        value = value.item() if hasattr(value, "item") else value
        if not isinstance(value, int | float):
            raise MetacompError(f"{type(self).__name__} gave {value!r:.80}. Return a number, True or False.")
        return value

    def info(self) -> MetricInfo:
        usual_decimals = 1 if self.scale == 100 else 3
        decimals = usual_decimals if self.decimals is None else self.decimals
        return MetricInfo(self.title or type(self).__name__, self.scale, self.higher_is_better, decimals)
