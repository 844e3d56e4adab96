"""Sentences in, predictions out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import distributed

from metacomp.core.progress import progress
from metacomp.core.settings import Settings
from metacomp.core.words import Words
from metacomp.datamodules.batching.batch import Sequences
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.lightning_modules.decoding.search import Recomputing, beam_search, greedy

MOST_HYPOTHESES = 512


class Prediction(NamedTuple):
    text: str
    score: float


class Search(Settings):
    beam: PositiveInt = 1
    length_penalty: NonNegativeFloat = 1.0
    length_base: NonNegativeInt | None = None
    """A prediction may have `length_base + length_ratio * source length` tokens. None: the longest training target."""
    length_ratio: NonNegativeFloat = 8.0
    batch_tokens: PositiveInt = 6_000
    """Source tokens searched at once, times the beam."""

    def limit(self, source_length: int) -> int:
        return (self.length_base or 0) + int(self.length_ratio * source_length)


@torch.no_grad()
def predict(
    model: Any,
    vocabulary: Vocabulary,
    sources: Sequence[Words],
    search: Search,
    show: bool = False,
    across_processes: bool = False,
) -> list[list[Prediction]]:
    """The best predictions for each source, in order. Each distinct source is decoded once, by one process."""
    encoded = {source: vocabulary.encode_source(source) for source in dict.fromkeys(sources)}
    rank, processes = (distributed.get_rank(), distributed.get_world_size()) if across_processes else (0, 1)
    mine = sorted((source for source, ids in encoded.items() if ids), key=lambda s: -len(encoded[s]))[rank::processes]
    ids, device = Sequences([encoded[source] for source in mine]), next(model.parameters()).device
    found: dict[Words, list[Prediction]] = {}
    training, stepper = model.training, model if hasattr(model, "step") else Recomputing(model)
    model.eval()
    with progress("Decoding", len(mine), show=show) as advance:
        for rows in _batches(ids.lengths, search):
            source = ids.padded(rows).to(device)
            limits = torch.tensor([search.limit(length) for length in ids.lengths[rows]], device=device)
            if search.beam == 1:
                results = [[best] for best in greedy(stepper, source, limits, search.length_penalty)]
            else:
                results = beam_search(stepper, source, limits, search.beam, search.length_penalty)
            for row, hypotheses in zip(rows, results, strict=True):
                found[mine[row]] = [
                    Prediction(" ".join(vocabulary.decode(h.ids, mine[row])), h.score) for h in hypotheses
                ]
            advance(len(rows))
    model.train(training)
    if across_processes:
        parts: list[Any] = [None] * processes
        distributed.all_gather_object(parts, found)
        found = {source: best for part in parts for source, best in part.items()}
    return [found[source] if encoded[source] else [Prediction("", 0.0)] for source in sources]


def _batches(falling_lengths: np.ndarray, search: Search) -> list[np.ndarray]:
    """Rows of like length. The batches are shuffled, so that the pace so far tells the time left."""
    batches, start = [], 0
    while start < len(falling_lengths):
        size = max(1, min(MOST_HYPOTHESES, search.batch_tokens // falling_lengths[start]) // search.beam)
        batches.append(np.arange(start, min(start + size, len(falling_lengths))))
        start += size
    return [batches[number] for number in np.random.default_rng(0).permutation(len(batches))]
