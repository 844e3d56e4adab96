"""Beam search for the target with the best sum of three scores: its chain's, its counts' and its order's.

K hypotheses for each source; V = L + 4 n tokens. A hypothesis holds a belief over its last anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from metacomp.datamodules.anchoring.labels import END, Labels, Place
from metacomp.datamodules.anchoring.sources import Source
from metacomp.datamodules.anchoring.targets import Places, most_counted, place_tensors, token_columns
from metacomp.lightning_modules.models.anchored.counts import MOST, count_distribution
from metacomp.lightning_modules.models.anchored.encoder import WAYS, Encoded
from metacomp.lightning_modules.models.anchored.order import Order
from metacomp.lightning_modules.models.anchored.steps import TINY, Step, Stepper

LOOK_AHEAD = 0.5
"""Unfinished hypotheses are ranked as if this share of their counts were final."""


class Found(NamedTuple):
    score: float
    tokens: tuple[str, ...]


@dataclass
class _Written:
    """One source's hypotheses, as text."""

    spellings: dict[int, str]
    places: list[Place] = field(default_factory=lambda: [Place()])
    tokens: list[tuple[str, ...]] = field(default_factory=lambda: [()])
    ended: dict[tuple[str, ...], Found] = field(default_factory=dict)
    """By the words that they give."""

    def best(self, wanted: int) -> list[Found]:
        return sorted(self.ended.values(), reverse=True)[:wanted]


class _Beams(NamedTuple):
    scores: Tensor  # (B, K), without the counts' share.
    beliefs: Tensor  # (B, K, n)
    used: Tensor  # (B, K, L + n)
    most: Tensor  # (B, 1, L + n): where each count stops.
    limits: Tensor  # (B,)
    columns: Tensor  # (B, V): where each token is counted, or -1.
    is_token: Tensor  # (B, V)
    exactly: Tensor  # (B, L + n, MOST + 1): the score of each count.
    at_least: Tensor


class BeamSearch:
    """No count is taken to be less likely than `count_floor`, since the counts are too sure on new sources."""

    def __init__(
        self, labels: Labels, stepper: Stepper, order: Order, count_floor: float, beam: int, wanted: int
    ) -> None:
        self.count_floor = count_floor
        self.labels, self.stepper, self.order, self.beam, self.wanted = labels, stepper, order, beam, wanted
        self.tables, self.device = stepper.tables(), order.rank.device
        self.depths = torch.tensor(list(map(labels.reader.depth, labels.texts)), device=self.device)
        closings = ["", *labels.reader.lexicon.brackets.values()]
        self.closings = {closing: number for number, closing in enumerate(closings)}
        self.may_follow = torch.tensor([self._may_follow(closing) for closing in closings], device=self.device)

    def _may_follow(self, closing: str) -> list[bool]:
        """For each label: whether it can stand where this bracket is awaited."""
        return [
            self.labels.reader.depth(text) >= 0 or (closing in text and closing != "") for text in self.labels.texts
        ]

    def __call__(self, sources: Sequence[Source], encoded: Encoded, limits: Sequence[int]) -> list[list[Found]]:
        every = [_Written(dict(enumerate(self.labels.texts)) | _inverse(source.tokens)) for source in sources]
        alive, beams = every, self._start(sources, encoded, limits)
        for length in range(max(limits) + 1):
            places = Places(*(part.to(self.device) for part in place_tensors([each.places for each in alive])))
            step = self.stepper(encoded, places.near, beams.used.to(beams.scores.dtype), self.tables)
            reached = (beams.beliefs[:, :, None] @ step.moves)[:, :, 0] / step.total  # (B, K, n)
            scores = beams.scores[..., None] + self._next_tokens(step, reached, beams, encoded).log()
            scores[..., : len(self.labels)] += self.order.penalties(places)
            scores = scores.masked_fill(~self._allowed(alive, beams, length), -torch.inf)

            self._end(alive, scores[..., END] + _score(beams.exactly, beams.used).sum(-1))
            scores[..., END] = -torch.inf
            origins, tokens = self._choose(scores, beams)
            beams = self._advance(beams, origins, tokens, scores, step, reached, encoded)

            going_on = self._going_on(alive, beams)
            if not going_on:
                break
            for row, *choices in zip(going_on, origins[going_on].tolist(), tokens[going_on].tolist(), strict=True):
                self._write(alive[row], *choices)
            if len(going_on) < len(alive):
                alive = [alive[row] for row in going_on]
                beams, encoded = (type(each)(*(part[going_on] for part in each)) for each in (beams, encoded))  # type: ignore[assignment]
        return [each.best(self.wanted) for each in every]

    def _start(self, sources: Sequence[Source], encoded: Encoded, limits: Sequence[int]) -> _Beams:
        size, n = encoded.columns.shape
        columns = torch.full((size, len(self.labels) + WAYS * n), -1)
        most = torch.zeros(size, 1, len(self.labels) + n, dtype=torch.long)
        for row, source in enumerate(sources):
            own = torch.from_numpy(token_columns(source, self.labels))
            columns[row, : len(own)] = own
            most[row, 0, : len(self.labels) + len(source.pieces)] = torch.from_numpy(most_counted(source, self.labels))
        columns = columns.to(self.device)
        exactly = count_distribution(encoded.asks).to(encoded.asks.dtype)
        return _Beams(
            scores=exactly.new_zeros(size, 1),
            beliefs=F.pad(exactly.new_ones(size, 1, 1), (0, n - 1)),
            used=columns.new_zeros(size, 1, encoded.expected.shape[1]),
            most=most.to(self.device),
            limits=torch.tensor(limits, device=self.device),
            columns=columns,
            is_token=(columns >= 0) | (torch.arange(columns.shape[1], device=self.device) < self.labels.staying),
            exactly=exactly.clamp(min=self.count_floor).log(),
            at_least=exactly.flip(-1).cumsum(-1).flip(-1).clamp(min=self.count_floor).log(),
        )

    def _next_tokens(self, step: Step, reached: Tensor, beams: _Beams, encoded: Encoded) -> Tensor:
        """Their probabilities (B, K, V)."""
        labels = len(self.labels)
        copied = self._copied(step, reached, encoded).flatten(2)
        written = F.pad((reached @ encoded.emits[..., :labels]) * step.fits[..., :labels], (0, copied.shape[-1]))
        tokens = written.scatter_add(2, encoded.copies.flatten(1).clamp(min=0)[:, None].expand_as(copied), copied)
        tokens[..., : self.labels.staying] = (beams.beliefs[:, :, None] @ step.stays)[:, :, 0]
        return tokens + TINY

    @staticmethod
    def _copied(step: Step, reached: Tensor, encoded: Encoded) -> Tensor:
        """The probability (B, K, n, 4) of each spelling of each piece."""
        return (
            (reached * step.copy_gates)[..., None] * encoded.emits[:, None, :, -WAYS:] * step.fits[:, :, None, -WAYS:]
        )

    def _allowed(self, alive: Sequence[_Written], beams: _Beams, length: int) -> Tensor:
        """(B, K, V). Brackets match, and all of them can still be closed within the limit."""
        open_at = [[(place.depth, self.closings[place.closing]) for place in each.places] for each in alive]
        depth, closing = torch.tensor(open_at, device=self.device).unbind(-1)
        copies = (0, beams.columns.shape[1] - len(self.labels))
        has_room = length + 1 + depth[..., None] + F.pad(self.depths, copies) <= beams.limits[:, None, None]
        allowed = has_room & F.pad(self.may_follow[closing], copies, value=True) & beams.is_token[:, None]
        allowed[..., END] = (depth == 0) & (length > 0)
        return allowed

    def _end(self, alive: Sequence[_Written], scores: Tensor) -> None:
        for written, of_source in zip(alive, scores.tolist(), strict=True):
            for tokens, score in zip(written.tokens, of_source, strict=True):
                if score > -torch.inf and (words := self.labels.reader.join(tokens)):
                    found = Found(score, tokens)
                    written.ended[words] = max(found, written.ended.get(words, found))

    def _choose(self, scores: Tensor, beams: _Beams) -> tuple[Tensor, Tensor]:
        """The next hypotheses (B, K), as the one that each goes on from and its new token."""
        guide = torch.lerp(beams.at_least, beams.exactly, LOOK_AHEAD)
        now = _score(guide, beams.used)
        one_more = torch.minimum(beams.used + 1, beams.most)
        gains = F.pad(_score(guide, one_more) - now, (1, 0))  # The first is for a token that is not counted.
        ranks = scores + now.sum(-1, keepdim=True) + gains.gather(2, (beams.columns + 1)[:, None].expand_as(scores))
        best = ranks.flatten(1).topk(min(self.beam, ranks[0].numel())).indices
        return best // scores.shape[-1], best % scores.shape[-1]

    def _advance(
        self,
        beams: _Beams,
        origins: Tensor,
        tokens: Tensor,
        scores: Tensor,
        step: Step,
        reached: Tensor,
        encoded: Encoded,
    ) -> _Beams:
        rows = torch.arange(len(tokens), device=self.device)[:, None]
        label = tokens.clamp(max=len(self.labels) - 1)
        fit = step.fits[rows, origins, label] * (label == tokens)
        written = reached[rows, origins] * encoded.emits[rows, :, label] * fit[..., None]
        is_copy = encoded.copies[:, None] == tokens[..., None, None]
        copied = (self._copied(step, reached, encoded)[rows, origins] * is_copy).sum(-1)
        stayed = beams.beliefs[rows, origins] * step.stays[rows, origins, :, tokens.clamp(max=self.labels.staying - 1)]
        beliefs = torch.where((tokens < self.labels.staying)[..., None], stayed, written + copied)
        counted = F.one_hot(beams.columns.gather(1, tokens) + 1, beams.used.shape[-1] + 1)[..., 1:]
        return beams._replace(
            scores=scores[rows, origins, tokens],
            beliefs=F.normalize(beliefs, p=1, dim=-1, eps=TINY**3),
            used=torch.minimum(beams.used[rows, origins] + counted, beams.most),
        )

    def _going_on(self, alive: Sequence[_Written], beams: _Beams) -> list[int]:
        """The sources that have a hypothesis which could still be among the best. Counts only grow."""
        bounds = (beams.scores + _score(beams.at_least, beams.used).sum(-1)).amax(1).tolist()
        best = [each.best(self.wanted) for each in alive]
        to_beat = [found[-1].score if len(found) == self.wanted else -torch.inf for found in best]
        return [row for row, bound in enumerate(bounds) if bound > to_beat[row]]

    def _write(self, written: _Written, origins: list[int], tokens: list[int]) -> None:
        # Where too few tokens are allowed, the beam is filled with dead hypotheses. Their text does not matter.
        texts = [written.spellings.get(token) or "?" for token in tokens]
        pairs = list(zip(origins, texts, strict=True))
        written.places = [self.labels.after(written.places[origin], text) for origin, text in pairs]
        written.tokens = [(*written.tokens[origin], text) for origin, text in pairs]


def _score(table: Tensor, used: Tensor) -> Tensor:
    """(B, K, L + n): each count's entry of the table."""
    return table.gather(2, used.clamp(max=MOST).mT).mT


def _inverse(numbers: dict[str, int]) -> dict[int, str]:
    return {number: text for text, number in numbers.items()}
