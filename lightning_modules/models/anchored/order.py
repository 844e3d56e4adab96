"""Which of two sibling labels comes first. It is learned pair by pair, so it holds for lists of any length."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.anchoring.labels import Labels
from metacomp.datamodules.anchoring.targets import Places

WIDTH = 16
RANK_GAIN = 10
FREE = 1.0
"""In a search, an order costs nothing until its log-probability falls below minus this."""


class Order(nn.Module):
    is_ordered: Tensor

    def __init__(self, labels: Labels, strictness: float) -> None:
        super().__init__()
        self.staying, self.strictness = labels.staying, strictness
        is_ordered = torch.tensor([text not in labels.reader.lexicon.copied for text in labels.texts])
        self.register_buffer("is_ordered", is_ordered & (torch.arange(len(labels)) >= labels.staying), persistent=False)
        self.rank = nn.Parameter(torch.zeros(len(labels)))
        self.pairs = nn.Parameter(0.05 * torch.randn(2, len(labels), WIDTH))

    def log_likelihood(self, places: Places, tokens: Tensor) -> Tensor:
        """(B,): that each label of the targets (B, T) follows its earlier siblings."""
        label = tokens.clamp(self.staying, len(self.rank) - 1)
        of_pairs = F.embedding(label, self._comes_before(places.labels).T.contiguous())  # (B, T, E)
        return (of_pairs * (places.earlier & (label == tokens)[..., None])).sum((1, 2))

    def penalties(self, places: Places) -> Tensor:
        """(B, T, L): what a search adds for each label at these places."""
        of_pairs = self.strictness * (self._comes_before(places.labels) + FREE).clamp(max=0) * self.is_ordered
        return places.earlier.to(of_pairs.dtype) @ of_pairs

    def _comes_before(self, some: Tensor) -> Tensor:
        """(E, L): the log-probability that each of some labels stands before each label, and not after it."""
        first, second = self.pairs
        lead = RANK_GAIN * (self.rank[some, None] - self.rank) + first[some] @ second.T - second[some] @ first.T
        return F.logsigmoid(lead)
