"""Token embeddings, which may be mixtures, and sinusoidal positions."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.batch import Tokens
from metacomp.datamodules.batching.sending import send


class Embedding(nn.Module):
    """Outputs start as N(0, 1). If `scaled`, the table is stored smaller and multiplied up, so it learns faster.

    There is no `padding_idx`: it silently gives a wrong second derivative once padding is mixed in or tied out.
    """

    def __init__(self, tokens: int, size: int, scaled: bool = False, xavier: bool = False) -> None:
        """With `xavier` the table starts as Xavier's uniform matrix, which is far smaller."""
        super().__init__()
        self.scale = size**0.5 if scaled else 1.0
        self.weight = nn.Parameter(torch.randn(tokens, size) / self.scale)
        if xavier:
            nn.init.xavier_uniform_(self.weight)

    def forward(self, ids: Tensor) -> Tensor:
        vectors = F.embedding(ids, self.weight)
        return vectors if self.scale == 1 else vectors * self.scale

    def packed(self, tokens: Tokens) -> Tensor:
        """(B, T) to (N, E)."""
        return tokens.select(tokens.unpadded()).embed(self)


def sinusoids(positions: Tensor, like: Tensor) -> Tensor:
    """Computed for the positions at hand, so that no length is too long."""
    return sinusoid_table(torch.arange(int(positions.max()) + 1), like)[send(positions, like.device)]


def sinusoid_table(positions: Tensor, like: Tensor) -> Tensor:
    """A row for each position, which may be negative."""
    size = like.shape[-1]
    angles = positions[:, None] * 10_000 ** (-torch.arange(0, size, 2) / size)
    table = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)[:, :size]
    return send(table.to(like.dtype), like.device)
