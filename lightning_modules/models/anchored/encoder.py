"""What each piece of a source could stand for."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.anchoring.labels import Labels
from metacomp.datamodules.anchoring.reader import SPELLINGS
from metacomp.datamodules.anchoring.sources import NO_FEATURE, Sources
from metacomp.lightning_modules.models.anchored.label_vectors import LabelScores
from metacomp.lightning_modules.models.lstm import LstmEncoder
from metacomp.lightning_modules.models.ops.dropout import Dropout
from metacomp.lightning_modules.models.ops.packing import Packing

WAYS = len(SPELLINGS)
WINDOW = 5
NEVER = -1e4
GAIN = 3
"""Embeddings and a few single weights are multiplied by this, so that they learn faster than the layers do."""
ASKS_AT_FIRST, ASKS_LEAST, ASKS_MOST = -4, -40, 15
"""The log-odds that a piece asks for a label."""
ASKS_GUIDE_EMISSION = 0.5
RARE_WORDS_HIDE_MORE = 5
HIDDEN_FEATURES = (0, 1, 0.5, 0.5)
"""When a word is hidden, the chance that its shape, itself, its prefix and its suffix are."""


class Encoded(NamedTuple):
    leaving: Tensor  # (B, n, A): what a piece looks for in the next anchor.
    arriving: Tensor  # (B, n, A)
    emits: Tensor  # (B, n, L + 4): a piece's weight for each label, and for each spelling of itself. The largest is 1.
    log_scale: Tensor  # (B, n): what `emits` was divided by.
    asks: Tensor  # (B, n, L + n): the log-odds that it adds one to each count.
    expected: Tensor  # (B, L + n): each count's mean.
    copies: Tensor  # (B, n, 4), as in `Sources`. So are the next two.
    columns: Tensor
    is_piece: Tensor

    def rows(self, rows: Tensor, n: int) -> "Encoded":
        """These examples, none of which has more than n pieces."""
        counts = self.emits.shape[-1] - WAYS + n
        cut = self._replace(asks=self.asks[..., :counts], expected=self.expected[:, None, :counts])
        taken = Encoded(*(part[:, :n].index_select(0, rows) for part in cut))
        return taken._replace(expected=taken.expected[:, 0])


class Encoder(nn.Module):
    hidden_features: Tensor

    def __init__(self, labels: Labels, features: int, hidden: int, inner: int, dropout: float, hiding: float) -> None:
        super().__init__()
        self.labels, self.hiding, self.dropout = labels, hiding, Dropout(dropout)
        self.register_buffer("hidden_features", torch.tensor(HIDDEN_FEATURES), persistent=False)
        self.features = nn.Parameter(0.1 * torch.randn(features, hidden))
        self.window = nn.Linear(WINDOW * hidden, hidden)
        self.lstm = LstmEncoder(embedding=hidden, hidden=hidden, layers=1, dropout=0.0)
        self.emit, self.ask = LabelScores(labels.parts(), hidden, WAYS), LabelScores(labels.parts(), hidden, 1)
        self.likeness = nn.Parameter(torch.ones(2))
        self.leave, self.arrive = nn.Linear(hidden, inner), nn.Linear(hidden, inner)

    def forward(self, sources: Sources, packing: Packing) -> Encoded:
        words = self._embed(sources)  # (B, n, H)
        windows = F.pad(words, (0, 0, WINDOW // 2, WINDOW // 2)).unfold(1, WINDOW, 1).flatten(2)
        near = words + self.dropout(self.window(windows).tanh())
        whole = near + self.dropout(packing.pad(self.lstm(packing.pack(words), packing).states))

        # The counts see only the window, so that they hold for sources of any length.
        in_asks, in_emits = GAIN * self.likeness
        asks = F.linear(near, *self.ask.layer()) + in_asks * F.pad(sources.likeness, (0, 1)) + ASKS_AT_FIRST
        asks = asks.clamp(max=ASKS_MOST)
        for_label, for_copy = asks[..., :-1], asks[..., -1:]
        emits = F.linear(whole, *self.emit.layer()) + in_emits * F.pad(sources.likeness, (0, WAYS))
        emits = emits + ASKS_GUIDE_EMISSION * F.logsigmoid(torch.cat([for_label, for_copy.expand(-1, -1, WAYS)], -1))

        stays = torch.arange(len(self.labels), device=words.device) < self.labels.staying
        emits = emits.masked_fill(torch.cat([stays.expand_as(for_label), sources.copies < 0], -1), NEVER)
        log_scale = emits.amax(-1).detach()  # It cancels out.
        by_column = _by_column(for_label.masked_fill(stays, NEVER), for_copy, sources)
        return Encoded(
            leaving=self.leave(whole),
            arriving=self.arrive(whole),
            emits=(emits - log_scale[..., None]).exp(),
            log_scale=log_scale.masked_fill(~sources.is_piece, NEVER),
            asks=by_column,
            expected=by_column.sigmoid().sum(1),
            copies=sources.copies,
            columns=sources.columns,
            is_piece=sources.is_piece,
        )

    def _embed(self, sources: Sources) -> Tensor:
        """Training often hides a word, a rare one most of all. That teaches what to do with an unknown one."""
        known = sources.features != NO_FEATURE  # (B, n, 4)
        if self.training:
            chance = self.hiding * (0.5 + RARE_WORDS_HIDE_MORE * sources.rarity)
            is_hidden = torch.rand_like(chance) < chance
            known = known & ~(
                is_hidden[..., None] & (torch.rand(known.shape, device=known.device) < self.hidden_features)
            )
        return GAIN * self.dropout((F.embedding(sources.features, self.features) * known[..., None]).sum(2))


def _by_column(for_label: Tensor, for_copy: Tensor, sources: Sources) -> Tensor:
    """A piece that is spelt as a label adds to that label's count by copying too."""
    asks = F.pad(for_label, (0, for_label.shape[1]), value=NEVER).clamp(min=ASKS_LEAST)
    for_copy = for_copy.masked_fill(sources.copies[..., :1] < 0, NEVER).clamp(min=ASKS_LEAST)
    own = sources.columns[..., None]
    asks = asks.scatter(2, own, torch.logaddexp(asks.gather(2, own), for_copy))
    return asks.masked_fill(~sources.is_piece[..., None], ASKS_LEAST)
