"""The contract of a network whose loss is not one term for each target token."""

from collections.abc import Sequence

from torch import Tensor, nn

from metacomp.core.words import Words
from metacomp.datamodules.example import Example
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.lightning_modules.models.output import ModelOutput
from metacomp.lightning_modules.predictor import Prediction, Search


class ExampleModel(nn.Module):
    """It reads examples as text, and does its own search. A subclass defines `forward` and `predict`."""

    @classmethod
    def learn_vocabulary(cls, train: Sequence[Example], usual: Vocabulary) -> Vocabulary:
        """The vocabulary that it is built with. `usual` is the one that the dataset's settings give."""
        return usual

    def forward(self, examples: Sequence[Example]) -> Tensor | ModelOutput:
        """The log-probability (B,) of each example's target."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def predict(self, sources: Sequence[Words], search: Search) -> Sequence[Sequence[Prediction]]:
        """For each source of a batch, up to `search.wanted` predictions, best first."""
        raise NotImplementedError(f"{type(self).__name__} must define predict")

    def explain(self, source: Words, answer: Words) -> str | None:
        """How it comes to this answer, on one line."""
        return None

    def check_size(self, source: Words, target: Words) -> None:
        """Raise `ValueError` for an example that is too large. `target` is empty if only the source is needed."""
