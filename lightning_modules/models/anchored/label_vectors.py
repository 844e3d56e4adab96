"""Vectors for labels, which labels with like names share in part."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MOST_PARTS = 12


class LabelVectors(nn.Module):
    """A label's own vector, plus those of its name's parts. So `DATE_TIME_NEW` learns from `DATE_TIME`."""

    parts: Tensor
    shares: Tensor

    def __init__(self, parts: Sequence[Sequence[int]], width: int, scale: float) -> None:
        super().__init__()
        kept = [of_label[-MOST_PARTS:] for of_label in parts]
        most = max(1, *map(len, kept))
        numbers = torch.tensor([[*each, *[-1] * (most - len(each))] for each in kept])
        is_part = numbers >= 0
        self.register_buffer("parts", numbers.clamp(min=0), persistent=False)
        self.register_buffer("shares", is_part / is_part.sum(1, keepdim=True).clamp(min=1).sqrt(), persistent=False)
        self.own = nn.Parameter(scale * torch.randn(len(parts), width))
        self.shared = nn.Parameter(scale * torch.randn(int(self.parts.max()) + 1, width))

    def forward(self) -> Tensor:
        """(L, width)."""
        return self.own + (F.embedding(self.parts, self.shared) * self.shares[..., None]).sum(1)


class LabelScores(nn.Module):
    """A linear layer that scores the L labels, and then some ways to copy."""

    def __init__(self, parts: Sequence[Sequence[int]], width: int, copies: int) -> None:
        super().__init__()
        self.vectors = LabelVectors(parts, width, (3 * width) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(len(parts)))
        self.copy = nn.Linear(width, copies)

    def layer(self) -> tuple[Tensor, Tensor]:
        """The weight and the bias, for `F.linear`."""
        return torch.cat([self.vectors(), self.copy.weight]), torch.cat([self.bias, self.copy.bias])
