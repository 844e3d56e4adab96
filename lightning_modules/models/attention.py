"""Multi-head attention over packed tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.batching.sending import send
from metacomp.lightning_modules.models.ops.dropout import Dropout
from metacomp.lightning_modules.models.ops.packing import Arrangement, Packing
from metacomp.lightning_modules.models.relative import RelativePositions
from metacomp.lightning_modules.models.state import State

SCORES_IN_A_GROUP = 2**15  # For each head. Smaller groups pad less and take more calls.
CACHE_GROWTH = 16


class AttentionLayout:
    """Attention is the only place that needs padding. To need little, it takes the rows in groups of like length."""

    def __init__(self, queries: Packing, keys: Packing, heads: int, causal: bool, like: Tensor) -> None:
        groups = _groups(queries.lengths, keys.lengths) if like.is_cpu else [torch.arange(len(queries.lengths))]

        def arrange(packing: Packing) -> Arrangement:
            blocks = [packing.places[rows, None, : packing.lengths[rows].max()] for rows in groups]  # (b, 1, T)
            by_head = [torch.where(block < 0, -1, block * heads + torch.arange(heads)[:, None]) for block in blocks]
            return Arrangement(by_head, packing.size * heads, like.device)

        def visible(rows: Tensor) -> Tensor:
            width = int(keys.lengths[rows].max())
            if causal:  # Padding comes last, so only padding can see it.
                return torch.ones(width, width).tril()
            return keys.mask[rows, None, :width].repeat_interleave(heads, 0)  # (b * H, 1, S)

        self.queries = arrange(queries)
        self.keys = self.queries if keys is queries else arrange(keys)
        self.biases = [send(visible(rows).to(like.dtype).log(), like.device) for rows in groups]


def _groups(queries: Tensor, keys: Tensor) -> list[Tensor]:
    order = queries.argsort(descending=True, stable=True)
    groups = []
    while len(order):
        size = max(1, SCORES_IN_A_GROUP // int(queries[order[0]] * keys[order].max()))
        groups.append(order[:size])
        order = order[size:]
    return groups


class Attention(nn.Module):
    def __init__(self, size: int, heads: int, dropout: float, relative: bool = False) -> None:
        """`relative` is for self-attention only."""
        super().__init__()
        if size % heads:
            raise ValueError(f"hidden={size} must be a multiple of heads={heads}")
        self.heads, self.width, self.dropout = heads, size // heads, Dropout(dropout)
        self.query, self.key, self.value, self.output = (nn.Linear(size, size) for _ in range(4))
        self.relative = RelativePositions(size, heads) if relative else None

    def forward(self, x: Tensor, context: Tensor, layout: AttentionLayout) -> Tensor:
        """(N, D) attends to (M, D). Written out, because the fused kernels have no second derivative."""
        queries = layout.queries.spread(self.query(x).view(-1, self.width))  # each (b, H, T, d)
        keys = layout.keys.spread(self.key(context).view(-1, self.width))  # each (b, H, S, d)
        values = layout.keys.spread(self.value(context).view(-1, self.width))
        mixed = []
        for q, k, v, bias in zip(queries, keys, values, layout.biases, strict=True):
            if self.relative:
                bias = bias + self.relative.scores(q, k.shape[2]).flatten(0, 1) * self.width**-0.5
                q = self.relative.for_content(q)
            scores = torch.baddbmm(bias, q.flatten(0, 1), k.flatten(0, 1).mT, alpha=self.width**-0.5)  # (b * H, T, S)
            mixed.append(self.dropout(scores.softmax(-1)) @ v.flatten(0, 1))
        return self.output(layout.queries.gather(mixed).view(len(x), -1))

    def remember(self, context: Tensor, packing: Packing) -> Tensor:
        """The keys and values (B, 2, H, S, d) of a source."""
        padded = packing.pad(torch.cat([self.key(context), self.value(context)], -1))
        return padded.unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4).contiguous()

    def over_source(self, x: Tensor, remembered: Tensor, bias: Tensor) -> Tensor:
        """One step for (B, K, D). A sentence's hypotheses share its keys and values."""
        queries = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, H, K, d)
        keys, values = remembered.unbind(1)
        mixed = F.scaled_dot_product_attention(queries, keys, values, bias[:, None, None].to(queries))
        return self.output(mixed.transpose(1, 2).flatten(2))

    def over_past(self, x: Tensor, state: State, name: str) -> Tensor:
        """One step for (B, K, D), whose keys and values join the cache (B * K, 2, H, capacity, d)."""
        q, k, v = (layer(x).view(-1, self.heads, 1, self.width) for layer in (self.query, self.key, self.value))
        cache = state.hypotheses.get(name, k.new_empty(len(k), 2, self.heads, 0, self.width))
        if cache.shape[3] == state.time:
            cache = state.hypotheses[name] = F.pad(cache, (0, 0, 0, max(CACHE_GROWTH, state.time // 2)))
        cache[:, 0, :, state.time, None], cache[:, 1, :, state.time, None] = k, v
        keys, values = cache[:, :, :, : state.time + 1].unbind(1)
        bias = None
        if self.relative:
            bias = self.relative.scores(q, state.time + 1) * self.width**-0.5
            q = self.relative.for_content(q)
        mixed = F.scaled_dot_product_attention(q, keys, values, bias)
        return self.output(mixed.reshape(x.shape))
