"""Predictors that are made of others."""

from collections.abc import Sequence
from dataclasses import dataclass

from metacomp.core.words import Words, to_words
from metacomp.datamodules.example import Example
from metacomp.datamodules.targets.form import Form
from metacomp.lightning_modules.predictor import Prediction, Predictor, Search, ranked_predictions


@dataclass(frozen=True)
class _Wrapper(Predictor):
    model: Predictor

    def losses(self, examples: Sequence[Example]) -> Sequence[float]:
        return self.model.losses(examples)

    def tokens(self, source: Words) -> Sequence[str]:
        return self.model.tokens(source)

    def knows(self, token: str) -> bool:
        return self.model.knows(token)

    def parses(self, source: Words) -> bool | None:
        return self.model.parses(source)

    def explain(self, source: Words) -> str | None:
        return self.model.explain(source)


@dataclass(frozen=True)
class WithParser(_Wrapper):
    """The parser answers where it can, and the model elsewhere."""

    parser: Predictor

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        answers = dict(zip(sources, ranked_predictions(self.parser, sources, search), strict=True))
        left = [source for source, ranked in answers.items() if not ranked[0].text]
        answers |= zip(left, ranked_predictions(self.model, left, search), strict=True)
        return [answers[source] for source in sources]

    def parses(self, source: Words) -> bool | None:
        return self.parser.parses(source)

    def explain(self, source: Words) -> str | None:
        derivation = self.parser.explain(source)
        return derivation or self.model.explain(source) or derivation


@dataclass(frozen=True)
class ViaForm(_Wrapper):
    """The model writes a form's targets, and these are turned into the published ones."""

    form: Form

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        shown = [self.form.source_words(source) for source in sources]
        answers = zip(sources, ranked_predictions(self.model, shown, search), strict=True)
        return [[self._restore(source, prediction) for prediction in ranked] for source, ranked in answers]

    def _restore(self, source: Words, prediction: Prediction) -> Prediction:
        words = to_words(prediction.text)
        return prediction._replace(text=" ".join(words and self.form.restore(source, words)))

    def losses(self, examples: Sequence[Example]) -> Sequence[float]:
        return self.model.losses(self.form.converted(examples))

    def parses(self, source: Words) -> bool | None:
        return self.model.parses(self.form.source_words(source))

    def explain(self, source: Words) -> str | None:
        return self.model.explain(self.form.source_words(source))
