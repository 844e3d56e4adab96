"""The induced grammar as a predictor."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from metacomp.core.progress import progress
from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.grammar import storage
from metacomp.datamodules.grammar.grammar import Answer, learn_grammar
from metacomp.lightning_modules.models.sizes import checked
from metacomp.lightning_modules.predictor import Prediction, Predictor, Search

LEAST_SCORE = 1e-30


class GrammarParser(Predictor):
    """Gives one prediction for a source, or none. Its score is the logarithm of the parser's confidence."""

    @checked
    def __init__(self, *, least_confidence: Annotated[float, Field(ge=0, le=1)] = 0.0) -> None:
        self.least_confidence = least_confidence
        self._answers: dict[Words, Answer | None] = {}

    def fit(self, examples: Sequence[Example], folder: Path, seed: int) -> None:
        storage.save(learn_grammar([(example.source, example.target) for example in examples], seed).grammar, folder)

    def load(self, folder: Path) -> None:
        self.grammar = storage.load(folder)
        self._known = set(self.grammar.sources.words)

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        predictions = []
        with progress("Parsing", len(sources)) as advance:
            for source in sources:
                answer = self._answer(source)
                predictions.append([self._prediction(answer)] if answer else [])
                advance()
        return predictions

    def parses(self, source: Words) -> bool:
        return self._answer(source) is not None

    def explain(self, source: Words) -> str:
        answer = self._answer(source)
        return self.grammar.show(answer.derivation) if answer else ""

    def knows(self, token: str) -> bool:
        return token in self._known

    def _answer(self, source: Words) -> Answer | None:
        if source not in self._answers:
            answer = self.grammar.parse(source)
            self._answers[source] = answer if answer and answer.confidence >= self.least_confidence else None
        return self._answers[source]

    def _prediction(self, answer: Answer) -> Prediction:
        return Prediction(
            " ".join(self.grammar.target(answer.derivation)), math.log(max(answer.confidence, LEAST_SCORE))
        )
