"""What a model remembers between the steps of a search."""

from dataclasses import dataclass, field

from torch import Tensor


@dataclass
class State:
    """Tensors for B sentences with K hypotheses each. Search can reorder them without knowing what they are."""

    sentences: dict[str, Tensor]  # (B, ...)
    hypotheses: dict[str, Tensor] = field(default_factory=dict)  # (B * K, ...)
    time: int = 0

    def keep(self, hypotheses: Tensor, sentences: Tensor | None = None) -> None:
        self.hypotheses = {name: tensor.index_select(0, hypotheses) for name, tensor in self.hypotheses.items()}
        if sentences is not None:
            self.sentences = {name: tensor.index_select(0, sentences) for name, tensor in self.sentences.items()}
