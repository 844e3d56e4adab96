"""Relative positions, as Transformer-XL scores them (Dai et al. 2019)."""

import torch
from torch import Tensor, nn

from metacomp.datamodules.batching.sending import send
from metacomp.lightning_modules.models.embedding import sinusoid_table


class RelativePositions(nn.Module):
    """Query i scores key j by `(q + content_bias) . k + (q + position_bias) . project(sinusoid(j - i))`."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.project = nn.Linear(size, size, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(size))
        self.position_bias = nn.Parameter(torch.zeros(size))
        self.heads = heads

    def for_content(self, queries: Tensor) -> Tensor:
        """The queries (b, H, T, d) that meet the keys."""
        return queries + self.content_bias.view(self.heads, 1, -1)

    def scores(self, queries: Tensor, keys: int) -> Tensor:
        """The positions' part of the scores (b, H, T, keys). The T queries stand at the last T of the keys' places."""
        count = queries.shape[2]
        distances = torch.arange(1 - keys, count)  # From the last query to the first key, up to the reverse.
        projected = self.project(sinusoid_table(distances, self.project.weight))  # (distances, D)
        by_head = projected.view(len(distances), self.heads, -1).permute(1, 2, 0)  # (H, d, distances)
        by_distance = (queries + self.position_bias.view(self.heads, 1, -1)) @ by_head  # (b, H, T, distances)
        columns = torch.arange(keys) - torch.arange(count)[:, None] + count - 1  # (T, keys)
        return by_distance.gather(-1, send(columns, queries.device).expand(*queries.shape[:2], -1, -1))
