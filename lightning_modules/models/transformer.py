"""The Transformer, on packed tokens."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.lightning_modules.models.attention import Attention, AttentionLayout
from metacomp.lightning_modules.models.embedding import sinusoids
from metacomp.lightning_modules.models.ops.dropout import Dropout
from metacomp.lightning_modules.models.ops.packing import Arrangement, Memory, Packing
from metacomp.lightning_modules.models.sizes import Rate, Size, checked
from metacomp.lightning_modules.models.state import State


class FeedForward(nn.Module):
    def __init__(self, size: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.expand, self.dropout, self.contract = nn.Linear(size, inner), Dropout(dropout), nn.Linear(inner, size)

    def forward(self, x: Tensor) -> Tensor:
        inner, scale = self.dropout.after_relu(self.expand(x)), self.dropout.scale
        return F.linear(inner, self.contract.weight if scale == 1 else self.contract.weight * scale, self.contract.bias)


class Layer(nn.Module):
    def __init__(
        self,
        size: int,
        heads: int,
        inner: int,
        dropout: float,
        inner_dropout: float,
        cross: bool,
        relative: bool = False,
        post_norm: bool = False,
    ) -> None:
        super().__init__()
        self.own_norm, self.own = nn.LayerNorm(size), Attention(size, heads, inner_dropout, relative)
        if cross:
            self.cross_norm, self.cross = nn.LayerNorm(size), Attention(size, heads, inner_dropout)
        self.feed_norm, self.feed = nn.LayerNorm(size), FeedForward(size, inner, inner_dropout)
        self.dropout, self.post_norm = Dropout(dropout), post_norm
        for matrix in self.parameters():
            if matrix.dim() > 1:
                nn.init.xavier_uniform_(matrix)

    def forward(
        self, x: Tensor, own: AttentionLayout, memory: Tensor | None = None, cross: AttentionLayout | None = None
    ) -> Tensor:
        x = self._add(x, self.own_norm, lambda y: self.own(y, y, own))  # (N, D)
        if memory is not None:
            x = self._add(x, self.cross_norm, lambda y: self.cross(y, memory, cross))
        return self._add(x, self.feed_norm, self.feed)

    def step(self, x: Tensor, state: State, name: str) -> Tensor:
        source, bias = state.sentences[name], state.sentences["bias"]
        x = self._add(x, self.own_norm, lambda y: self.own.over_past(y, state, name))  # (B, K, D)
        x = self._add(x, self.cross_norm, lambda y: self.cross.over_source(y, source, bias))
        return self._add(x, self.feed_norm, self.feed)

    def _add(self, x: Tensor, norm: nn.LayerNorm, block: Callable[[Tensor], Tensor]) -> Tensor:
        """A residual connection around a block."""
        if self.post_norm:
            return norm(self.dropout.onto(x, block(x)))
        return self.dropout.onto(x, block(norm(x)))


class _Stack(nn.Module):
    cross: bool

    @checked
    def __init__(
        self,
        *,
        hidden: Size,
        layers: Size,
        heads: Size,
        feed_forward: Size,
        dropout: Rate,
        inner_dropout: Rate,
        positions: bool,
        relative: bool = False,
        shared_layers: bool = False,
        post_norm: bool = False,
    ) -> None:
        """`inner_dropout` acts on attention weights and inside the feed-forward block, `dropout` everywhere else.

        `positions` are absolute, and added to the input. With `shared_layers`, one layer is used at every depth.
        """
        super().__init__()
        self.embedding = self.hidden = hidden
        self.heads, self.positions = heads, positions
        self.layers = nn.ModuleList(
            Layer(hidden, heads, feed_forward, dropout, inner_dropout, self.cross, relative, post_norm)
            for _ in range(1 if shared_layers else layers)
        )
        self.repeats = layers if shared_layers else 1
        self.dropout = Dropout(dropout)
        self.norm = nn.Identity() if post_norm else nn.LayerNorm(hidden)
        if not self.cross:
            self.summary = nn.Parameter(torch.randn(1, hidden))

    def at_each_depth(self) -> list[Layer]:
        return cast(list[Layer], list(self.layers)) * self.repeats

    def placed(self, x: Tensor, positions: Tensor) -> Tensor:
        return self.dropout(x + sinusoids(positions, x) if self.positions else x)


def lead_with_summary(words: Packing, device: torch.device) -> tuple[Packing, Arrangement]:
    """The packing with one more token ahead of each source, and its two parts: those tokens, and the words."""
    packing = Packing(words.lengths + 1)
    return packing, Arrangement([packing.places[:, 0], packing.places[:, 1:][words.mask]], packing.size, device)


class TransformerEncoder(_Stack):
    """A learned CLS token leads the source, and its state is the summary."""

    cross = False

    def forward(self, x: Tensor, words: Packing) -> Memory:
        packing, parts = lead_with_summary(words, x.device)
        x = self.placed(parts.gather([self.summary.expand(len(words.lengths), -1), x]), packing.positions)  # (N + B, D)
        layout = AttentionLayout(packing, packing, self.heads, causal=False, like=x)
        for layer in self.at_each_depth():
            x = layer(x, layout)
        summary, states = parts.spread(self.norm(x))
        return Memory(states, words, summary)


class TransformerDecoder(_Stack):
    cross = True

    def forward(self, x: Tensor, packing: Packing, memory: Memory) -> Tensor:
        x = self.placed(x, packing.positions)  # (N, D)
        own = AttentionLayout(packing, packing, self.heads, causal=True, like=x)
        cross = AttentionLayout(packing, memory.packing, self.heads, causal=False, like=x)
        for layer in self.at_each_depth():
            x = layer(x, own, memory.states, cross)
        return self.norm(x)

    def start(self, memory: Memory) -> State:
        state = State({"bias": memory.bias()})
        for depth, layer in enumerate(self.at_each_depth()):
            state.sentences[str(depth)] = layer.cross.remember(memory.states, memory.packing)
        return state

    def step(self, x: Tensor, state: State) -> Tensor:
        x = self.placed(x, torch.tensor([state.time]))  # (B, K, D)
        for depth, layer in enumerate(self.at_each_depth()):
            x = layer.step(x, state, str(depth))
        return self.norm(x)
