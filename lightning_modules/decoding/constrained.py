"""Keeping a network's search to the targets that a constraint accepts."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import torch
from torch import Tensor

from metacomp.core.words import Words
from metacomp.datamodules.segmenters import PART_OF_A_CHARACTER, Segmenter
from metacomp.datamodules.vocabulary import EOS, SPECIALS, Vocabulary
from metacomp.lightning_modules.constraints import Constraint
from metacomp.lightning_modules.decoding.search import LAST_RESORT, Searchable
from metacomp.lightning_modules.models.state import State
from metacomp.lightning_modules.predictor import Prediction

HOPELESS = -50.0
OPENING_LENGTH = 4


class Constrained:
    """A model's steps, with only the likeliest tokens that the constraint allows. The others are never looked at."""

    def __init__(
        self, model: Searchable, constraint: Constraint, vocabulary: Vocabulary, sources: Sequence[Words], beam: int
    ) -> None:
        self.model, self.constraint, self.vocabulary = model, constraint, vocabulary
        self.sources, self.beam = sources, beam

    def start(self, source: Tensor) -> State:
        state = self.model.start(source)
        state.hypotheses["row and tokens"] = torch.arange(len(source), device=source.device)[:, None]
        return state

    def step(self, previous: Tensor, state: State) -> Tensor:
        so_far = torch.cat([state.hypotheses.pop("row and tokens"), previous.reshape(-1, 1)], 1)
        log_probs = self.model.step(previous, state)
        state.hypotheses["row and tokens"] = so_far
        free = log_probs.flatten(0, 1).cpu()
        kept = torch.full_like(free, -torch.inf)
        kept[:, EOS] = LAST_RESORT
        for number, (row, _, *ids) in enumerate(so_far.tolist()):
            if min(ids, default=SPECIALS) >= SPECIALS:  # Otherwise it has ended, or is dead.
                allowed = self._likeliest_allowed(self.sources[row], ids, free[number])
                kept[number, allowed] = free[number, allowed]
        return kept.to(log_probs.device).view_as(log_probs)

    def _likeliest_allowed(self, source: Words, ids: list[int], log_probs: Tensor) -> list[int]:
        allowed: list[int] = []
        scores, tokens = log_probs.sort(descending=True)
        for token in self._worth_asking_about(source, ids, tokens[scores > HOPELESS].tolist()):
            if self._allows(source, ids, token):
                allowed.append(token)
                if len(allowed) == self.beam + (EOS in allowed and self.beam > 1):
                    break
        return allowed

    def _worth_asking_about(self, source: Words, ids: list[int], tokens: list[int]) -> Iterable[int]:
        """Less the pieces whose first characters cannot follow."""
        openings = _openings(self.vocabulary)
        if not openings:
            return tokens
        [so_far, *_] = self.vocabulary.segmenter.beginnings(self.vocabulary.tokens_of(ids, source))

        @cache
        def may_follow(opening: str) -> bool:
            if len(opening) > 1 and not may_follow(opening[:-1]):
                return False
            return self.constraint.may_start(source, f"{so_far}{opening}".replace("  ", " ").lstrip())

        return (token for token in tokens if token not in openings or may_follow(openings[token]))

    def _allows(self, source: Words, ids: list[int], token: int) -> bool:
        if token < SPECIALS:
            return token == EOS and self.constraint.accepts(source, " ".join(self.vocabulary.decode(ids, source)))
        segmenter, tokens = self.vocabulary.segmenter, self.vocabulary.tokens_of([*ids, token], source)
        if _wastes_a_step(segmenter, tokens):
            return False
        if any(self.constraint.may_start(source, text) for text in segmenter.beginnings(tokens)):
            return True
        return self.constraint.accepts(source, " ".join(segmenter.join(tokens)))


def _wastes_a_step(segmenter: Segmenter, tokens: list[str]) -> bool:
    """Whether the last token is a blank too many. A weak model could write blanks for ever."""
    if segmenter.join(tokens[-1:]):
        return False
    is_blank = len(segmenter.join(["a", tokens[-1], "a"])) > 1
    return is_blank and len(tokens) > 1 and not segmenter.join(tokens[-2:])


@lru_cache(2)
def _openings(vocabulary: Vocabulary) -> dict[int, str]:
    """How the text of each of a pretrained model's many pieces starts. Those that start alike fail together."""
    segmenter, openings = vocabulary.segmenter, {}
    for number, token in enumerate(vocabulary.target.tokens if segmenter.pieces() else [], SPECIALS):
        opening = " ".join(segmenter.join(["a", token]))[1 : 1 + OPENING_LENGTH]
        if PART_OF_A_CHARACTER not in opening:
            openings[number] = opening
    return openings


def accepted(ranked: Sequence[Prediction], source: Words, constraint: Constraint) -> list[Prediction]:
    """Those that it accepts, once any that was cut short is completed."""
    found: dict[str, Prediction] = {}
    for text, score in ranked:
        if not constraint.accepts(source, text):
            text = constraint.finished(source, text)
            if not constraint.accepts(source, text):
                continue
        found.setdefault(text, Prediction(text, score))
    return list(found.values())
