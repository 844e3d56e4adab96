"""Counting brackets during a search, for all hypotheses at once. It costs far less than asking a constraint."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from metacomp.datamodules.vocabulary import EOS, SPECIALS, TokenTable
from metacomp.lightning_modules.decoding.search import LAST_RESORT, Searchable
from metacomp.lightning_modules.models.state import State

Pair = tuple[str, str]


class _Tables(NamedTuple):
    changes: Tensor  # (V + 1, P): each token's change of depth. The last row is for copies, which hold no such bracket.
    closers: Tensor  # (C,): the tokens that close a bracket.
    needs: Tensor  # (C, P): the depth that each of those needs.


class Balanced:
    """A model's steps, less those that close a bracket which is not open, or that end while one is.

    `brackets` has the pairs to balance for each source. P is the number of different pairs.
    """

    def __init__(
        self, model: Searchable, tokens: TokenTable, brackets: Sequence[Mapping[str, str]], device: torch.device
    ) -> None:
        pairs = tuple(sorted({pair for each in brackets for pair in each.items()}))
        self.model, self.tables = model, _Tables(*(table.to(device) for table in _tables(tokens, pairs)))
        self.is_counted = torch.tensor([[pair in each.items() for pair in pairs] for each in brackets], device=device)

    def start(self, source: Tensor) -> State:
        state = self.model.start(source)
        state.sentences["counted brackets"] = self.is_counted
        state.hypotheses["depths"] = torch.zeros_like(self.is_counted, dtype=torch.long)
        return state

    def step(self, previous: Tensor, state: State) -> Tensor:
        changes, closers, needs = self.tables
        written = previous.flatten().clamp(max=len(changes) - 1)
        depths = state.hypotheses.pop("depths") + changes[written]  # (B * K, P)
        is_counted = state.sentences.pop("counted brackets")  # (B, P)
        log_probs = self.model.step(previous, state)
        state.hypotheses["depths"], state.sentences["counted brackets"] = depths, is_counted

        depths, is_counted = depths.view(*previous.shape, -1), is_counted[:, None]
        closes_too_many = ((depths[:, :, None] < needs) & is_counted[:, :, None]).any(-1)  # (B, K, C)
        is_open = ((depths > 0) & is_counted).any(-1)  # (B, K)
        log_probs[..., closers] = log_probs[..., closers].masked_fill(closes_too_many, -torch.inf)
        log_probs[..., EOS].masked_fill_(is_open, LAST_RESORT)
        return log_probs


@lru_cache(4)
def _tables(tokens: TokenTable, pairs: tuple[Pair, ...]) -> _Tables:
    changes, needs = torch.zeros(2, len(tokens) + 1, len(pairs), dtype=torch.long)
    for column, (opening, closing) in enumerate(pairs):
        for number, token in enumerate(tokens.tokens, SPECIALS):
            if opening in token or closing in token:
                depths = list(accumulate(((each == opening) - (each == closing) for each in token), initial=0))
                changes[number, column], needs[number, column] = depths[-1], -min(depths)
    closers = needs.any(1).nonzero()[:, 0]
    return _Tables(changes, closers, needs[closers])
