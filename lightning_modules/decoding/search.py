"""Batched greedy and beam search, for any model that can start and step.

A step reads from the model's device once, since each read makes the CPU wait. The bookkeeping is on the CPU.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from metacomp.datamodules.batching.batch import Batch, Tokens
from metacomp.datamodules.batching.sending import send
from metacomp.datamodules.vocabulary import BOS, EOS, PAD, UNK
from metacomp.lightning_modules.models.output import as_output
from metacomp.lightning_modules.models.state import State

LAST_RESORT = -1e4
"""The score of ending where a constraint does not, so that a search that reaches its limit still ends."""


class Searchable(Protocol):
    def start(self, source: Tensor) -> State: ...
    def step(self, previous: Tensor, state: State) -> Tensor: ...


class Recomputing:
    """Search with a module that has only `forward`, by running it on the whole prefix at each step."""

    def __init__(self, model: Callable[[Batch], Tensor]) -> None:
        self.model = model

    def start(self, source: Tensor) -> State:
        return State({}, {"source": source, "prefix": source[:, :0]})

    def step(self, previous: Tensor, state: State) -> Tensor:
        prefix = state.hypotheses["prefix"] = torch.cat([state.hypotheses["prefix"], previous.reshape(-1, 1)], 1)
        target = Tokens(torch.cat([prefix[:, 1:], torch.full_like(prefix[:, :1], EOS)], 1))
        batch = Batch(Tokens(state.hypotheses["source"]), Tokens(prefix), target)
        log_probs = as_output(self.model(batch)).log_probs
        return log_probs.reshape(*previous.shape, prefix.shape[1], -1)[:, :, -1]


class Hypothesis(NamedTuple):
    ids: list[int]
    score: float
    """The log-probability, EOS included, over `length ** length_penalty`."""


def _next(model: Searchable, previous: Tensor, state: State, limits: Tensor) -> Tensor:
    """Log-probabilities (B, K, V) of the tokens that may come next. A sentence at its limit can only end."""
    log_probs = model.step(previous, state)
    for special in PAD, BOS, UNK:
        log_probs[..., special].fill_(-torch.inf)
    at_limit = limits <= state.time
    if at_limit.any():
        log_probs[..., UNK:].masked_fill_(send(at_limit, log_probs.device)[:, None, None], -torch.inf)
    state.time += 1
    return log_probs


def _fetch(scores: Tensor, ids: Tensor, most_id: int) -> tuple[Tensor, Tensor]:
    """Both on the CPU, in one copy."""
    exact_for_both = torch.promote_types(scores.dtype, torch.float32) if most_id < 2**24 else torch.float64
    both = torch.stack([scores.to(exact_for_both), ids.to(exact_for_both)]).cpu()
    return both[0].to(scores.dtype), both[1].long()


def greedy(model: Searchable, source: Tensor, limits: Tensor, length_penalty: float = 0) -> list[Hypothesis]:
    state, size, device, limits = model.start(source), len(source), source.device, limits.cpu()
    rows = torch.arange(size)  # The sentences that the state still holds.
    tokens, running = torch.full_like(rows, BOS), torch.ones_like(rows, dtype=torch.bool)
    written, scores = rows.new_full((size, int(limits.max()) + 1), EOS), torch.zeros(size)
    while alive := int(running.sum()):
        if alive <= 0.8 * len(rows):  # Dropping rows copies the state, so wait until it pays.
            kept = running.nonzero()[:, 0]
            state.keep(send(kept, device), send(kept, device))
            rows, tokens, running = rows[kept], tokens[kept], running[kept]
        log_probs = _next(model, send(tokens[:, None], device), state, limits[rows])
        best, tokens = _fetch(*log_probs[:, 0].max(-1), most_id=log_probs.shape[-1])
        written[rows, state.time - 1] = tokens
        scores[rows] += torch.where(running, best, 0)
        running &= tokens != EOS
    sentences = [ids[: ids.index(EOS)] for ids in written[:, : state.time].tolist()]
    return [
        Hypothesis(ids, score / (len(ids) + 1) ** length_penalty)
        for ids, score in zip(sentences, scores.tolist(), strict=True)
    ]


def beam_search(
    model: Searchable, source: Tensor, limits: Tensor, beam: int, length_penalty: float, wanted: int | None = None
) -> list[list[Hypothesis]]:
    """The `wanted` best hypotheses for each sentence (by default `beam`), best first.

    A sentence is done only when no hypothesis that is alive could still be among them.
    """
    wanted = wanted or beam
    state, device, limits = model.start(source), source.device, limits.cpu()
    rows = torch.arange(len(source))  # The sentences that are not done.
    finished: list[list[Hypothesis]] = [[] for _ in rows]
    to_beat = torch.full((len(rows),), -torch.inf, dtype=torch.float64)
    # A log-probability can only fall, so the best that a hypothesis can hope for is to keep it up to the limit.
    largest_divisors = (limits + 1).double() ** length_penalty
    written = rows.new_full((len(rows), 1, 1), BOS)  # (B, K, T); K grows from 1 to `beam`.
    scores = torch.zeros(len(rows), 1)  # (B, K)
    while len(rows):
        # Extend each hypothesis by each token. At most half of twice the beam can end, so enough of them continue.
        log_probs = _next(model, send(written[..., -1], device), state, limits[rows])
        _, width, size = log_probs.shape
        candidates = (send(scores, device)[..., None] + log_probs).flatten(1)
        totals, picks = _fetch(*candidates.topk(min(2 * beam, width * size)), most_id=width * size)
        parents, tokens = picks // size, picks % size

        # Set aside those that end within the beam.
        ends = (tokens == EOS) & totals.isfinite()
        places, ranks = ends[:, :beam].nonzero(as_tuple=True)
        ended = written[places, parents[places, ranks], 1:].tolist()
        for row, ids, total in zip(rows[places].tolist(), ended, totals[places, ranks].tolist(), strict=True):
            found = [*finished[row], Hypothesis(ids, total / state.time**length_penalty)]
            finished[row] = sorted(found, key=lambda hypothesis: -hypothesis.score)[:wanted]
            if len(finished[row]) == wanted:
                to_beat[row] = finished[row][-1].score

        # Go on with the best of the others, in the sentences where one of them can still win.
        scores, going = totals.masked_fill(tokens == EOS, -torch.inf).topk(min(beam, totals.shape[1]))
        can_win = scores[:, 0] / largest_divisors[rows] > to_beat[rows]
        kept = can_win.nonzero()[:, 0]
        parents, tokens = parents.gather(1, going)[kept], tokens.gather(1, going)[kept]
        hypotheses = (kept[:, None] * width + parents).flatten()
        state.keep(send(hypotheses, device), send(kept, device) if len(kept) < len(rows) else None)
        written = torch.cat([written[kept[:, None], parents], tokens[..., None]], -1)
        rows, scores = rows[kept], scores[kept]
    return finished
