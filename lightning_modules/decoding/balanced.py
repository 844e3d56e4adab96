"""Counting brackets during a search, for all hypotheses at once. It costs far less than asking a constraint."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate

import torch
from torch import Tensor

from metacomp.datamodules.vocabulary import EOS, SPECIALS, TokenTable
from metacomp.lightning_modules.decoding.search import LAST_RESORT, Searchable
from metacomp.lightning_modules.models.state import State

Pair = tuple[str, str]


class Balanced:
    """A model's steps, less those that close a bracket which is not open, or that end while one is.

    `brackets` has the pairs to balance for each source. P is the number of different pairs.
    """

    def __init__(self, model: Searchable, tokens: TokenTable, brackets: Sequence[Mapping[str, str]]) -> None:
        pairs = tuple(sorted({pair for each in brackets for pair in each.items()}))
        self.model, self.tables = model, _tables(tokens, pairs)
        # No comparison holds for NaN, so a pair that starts there is left free.
        self.first_depths = torch.tensor(
            [[0 if pair in each.items() else torch.nan for pair in pairs] for each in brackets]
        )

    def start(self, source: Tensor) -> State:
        self.changes, self.closers, self.needs = (table.to(source.device) for table in self.tables)
        state = self.model.start(source)
        state.hypotheses["depths"] = self.first_depths.to(source.device)
        return state

    def step(self, previous: Tensor, state: State) -> Tensor:
        written = previous.flatten().clamp(max=len(self.changes) - 1)
        depths = state.hypotheses.pop("depths") + self.changes[written]  # (B * K, P)
        log_probs = self.model.step(previous, state)
        state.hypotheses["depths"] = depths
        depths = depths.view(*previous.shape, -1)
        closes_too_many = (depths[:, :, None] < self.needs).any(-1)  # (B, K, closers)
        log_probs[..., self.closers] = log_probs[..., self.closers].masked_fill(closes_too_many, -torch.inf)
        log_probs[..., EOS].masked_fill_((depths > 0).any(-1), LAST_RESORT)
        return log_probs


@lru_cache(4)
def _tables(tokens: TokenTable, pairs: tuple[Pair, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """Each token's change of depth (V + 1, P), the tokens that close a bracket, and the depths that those need.

    The last row is for copies, which hold none of these brackets.
    """
    changes, needs = torch.zeros(2, len(tokens) + 1, len(pairs))
    for column, (opening, closing) in enumerate(pairs):
        either = re.compile(f"{re.escape(opening)}|{re.escape(closing)}")
        for number, token in enumerate(tokens.tokens, SPECIALS):
            if found := either.findall(token):
                depths = list(accumulate((1 if each == opening else -1 for each in found), initial=0))
                changes[number, column], needs[number, column] = depths[-1], -min(depths)
    closers = needs.any(1).nonzero()[:, 0]
    return changes, closers, needs[closers]
