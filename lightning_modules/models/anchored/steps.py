"""One step of the chain: from the last anchor, either stay and write punctuation, or move and write a token."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from metacomp.datamodules.anchoring.labels import KINDS, Labels
from metacomp.datamodules.anchoring.reader import MOST_SLOTS
from metacomp.lightning_modules.models.anchored.encoder import GAIN, WAYS, Encoded
from metacomp.lightning_modules.models.anchored.label_vectors import LabelScores, LabelVectors
from metacomp.lightning_modules.models.ops.dropout import Dropout

REMEMBERED = 3
"""The parent, the sibling and the last token."""
REACH = 6
"""Each distance up to this has a score of its own. A longer one adds a slope."""
SLOPE = 0.2
SHUT_GATE = 0.01
MOST_LEFT = 2
COUNT_NOISE = 0.05
TINY = 1e-12


class Tables(NamedTuple):
    """What is computed from the weights alone, once for all steps."""

    memories: Tensor  # ((KINDS + L) * 3, H)
    fit: tuple[Tensor, Tensor]


class Step(NamedTuple):
    """For T places at once. Piece j writes label l with the probability `fits[l] * emits[j, l] / total[j]`."""

    moves: Tensor  # (B, T, n, n): from anchor i to anchor j.
    stays: Tensor  # (B, T, n, S): to write a staying label at anchor i. With `moves`, these sum to 1.
    fits: Tensor  # (B, T, L + 4)
    copy_gates: Tensor  # (B, T, n): a further factor for a copy of piece j.
    total: Tensor  # (B, T, n)


class Stepper(nn.Module):
    def __init__(self, labels: Labels, hidden: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.memories = LabelVectors([*[[]] * KINDS, *labels.parts()], REMEMBERED * hidden, 0.1)
        self.slots = nn.Parameter(0.1 * torch.randn(MOST_SLOTS + 2, hidden))
        self.mix = nn.Linear(hidden, hidden)
        self.fit, self.stay_fit = LabelScores(labels.parts(), hidden, WAYS), nn.Linear(hidden, labels.staying)
        self.steer, self.query = nn.Linear(hidden, inner), nn.Linear(inner, inner)
        self.distance, self.stay = nn.Linear(inner, 2 * REACH + 3), nn.Linear(inner, labels.staying)
        self.gates = nn.Parameter(torch.ones(3))

    def tables(self) -> Tables:
        return Tables(self.memories().view(-1, self.slots.shape[1]), self.fit.layer())

    def forward(self, source: Encoded, near: Tensor, used: Tensor, tables: Tables) -> Step:
        """`near` (B, T, 4) is as in `Places`, and `used` (B, T, L + n) counts the tokens before each place."""
        (size, length, _), n = near.shape, source.columns.shape[1]
        labels = used.shape[-1] - n
        context = self._context(near, tables)  # (B, T, H)

        # What the source has asked for and not yet got opens a token's gate, and holds the end back.
        left = self._expected(source)[:, None] - used
        open_by = (left.clamp(0, 1) + SHUT_GATE).log()
        of_labels, of_copies, of_end = self.gates
        fit = F.linear(context, *tables.fit) + of_labels * F.pad(open_by[..., :labels], (0, WAYS))
        copy_gates = (of_copies * open_by.gather(2, source.columns[:, None].expand(size, length, n))).exp()
        all_left = left.relu().sum(-1, keepdim=True).clamp(max=MOST_LEFT)
        stay_fit = self.stay_fit(context) - of_end * F.pad(all_left, (0, self.stay.out_features - 1))

        top = fit.amax(-1, keepdim=True).detach()  # It cancels out.
        fits = (fit - top).exp()
        written = fits[..., :labels] @ source.emits[..., :labels].mT
        total = written + copy_gates * (fits[..., labels:] @ source.emits[..., labels:].mT) + TINY
        pull = total.log() + top + source.log_scale[:, None]  # (B, T, n): how well piece j could go on from here.

        state = (source.leaving[:, None] + self.steer(context)[:, :, None]).tanh()  # (B, T, n, A)
        by_content = self.query(state).flatten(1, 2) @ (source.arriving.mT * state.shape[-1] ** -0.5)
        by_distance = torch.einsum("btir,ijr->btij", self.distance(state), _distances(n, state))
        moves = by_content.view(size, length, n, n) + by_distance + pull[:, :, None]
        both = torch.cat([moves, GAIN * self.stay(state) + stay_fit[:, :, None]], -1).softmax(-1)
        return Step(both[..., :n], both[..., n:], fits, copy_gates, total)

    def _context(self, near: Tensor, tables: Tables) -> Tensor:
        rows = near[..., :REMEMBERED] * REMEMBERED + torch.arange(REMEMBERED, device=near.device)
        summed = F.embedding(rows, tables.memories).sum(2) + F.embedding(near[..., REMEMBERED], self.slots)
        context = GAIN * self.dropout(summed)
        return context + self.dropout(self.mix(context).tanh())

    def _expected(self, source: Encoded) -> Tensor:
        """The counts are nearly exact on train. Training spoils some, or the steps would trust them blindly."""
        expected = source.expected
        if not self.training:
            return expected
        kept = (torch.rand_like(expected) > COUNT_NOISE) & (torch.rand_like(expected[:, :1]) > COUNT_NOISE / 2)
        return expected * kept + (torch.rand_like(expected) < 3 * COUNT_NOISE / expected.shape[1])


def _distances(n: int, like: Tensor) -> Tensor:
    """Features (n, n, 2 REACH + 3) of the move from i to j."""
    places = torch.arange(n, device=like.device)
    distance = (places - places[:, None])[..., None]
    is_at = distance.clamp(-REACH, REACH) == torch.arange(-REACH, REACH + 1, device=like.device)
    return torch.cat([is_at, -SLOPE * distance.clamp(min=0), SLOPE * distance.clamp(max=0)], -1).to(like.dtype)
