"""A neural network as a predictor."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import distributed

from metacomp.core.errors import BadSettings
from metacomp.core.progress import progress
from metacomp.core.words import Words
from metacomp.datamodules.batching.batch import Batch, Sequences, Tokens
from metacomp.datamodules.example import Example
from metacomp.datamodules.vocabulary import PAD, Vocabulary
from metacomp.lightning_modules.constraints import Constraint
from metacomp.lightning_modules.cores import sharing_cores
from metacomp.lightning_modules.decoding.balanced import Balanced
from metacomp.lightning_modules.decoding.constrained import Constrained, accepted
from metacomp.lightning_modules.decoding.search import Hypothesis, Recomputing, beam_search, greedy
from metacomp.lightning_modules.models.example_model import ExampleModel
from metacomp.lightning_modules.models.output import as_output
from metacomp.lightning_modules.predictor import Prediction, Predictor, Search
from metacomp.lightning_modules.products import fast_products

MOST_HYPOTHESES = 512
CHOICES = 16
LOSS_BATCH_TOKENS = 4_000

SourceIds = dict[Words, list[int]]
Ranked = dict[Words, list[Prediction]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Network(Predictor):
    model: Any
    vocabulary: Vocabulary
    show_progress: bool = False
    across_processes: bool = False
    """Whether all the processes of a run call `predict` together, and share the sources out."""
    usual_search: Search = Search()  # noqa: RUF009 (settings are immutable)
    """The one whose answers it explains."""

    def predict(self, sources: Sequence[Words], search: Search) -> list[list[Prediction]]:
        encoded = {source: self.vocabulary.encode_source(source) for source in sources}
        longest_first = sorted((source for source in encoded if encoded[source]), key=lambda s: -len(encoded[s]))
        mine = longest_first
        if self.across_processes:
            mine = longest_first[distributed.get_rank() :: distributed.get_world_size()]

        named = [Example(source, (), origin=f"'{' '.join(source)[:40]} ...'") for source in longest_first[:1]]
        self.check_room(named, with_targets=False)
        with self._evaluating():
            found = self._search_all({source: encoded[source] for source in mine}, search)

        if self.across_processes:
            parts: list[Any] = [None] * distributed.get_world_size()
            distributed.all_gather_object(parts, found)
            found = {source: ranked for part in parts for source, ranked in part.items()}
        return [found.get(source, []) for source in sources]

    def _search_all(self, sources: SourceIds, search: Search) -> Ranked:
        """Most answers meet a constraint once brackets are counted. It guides a second search for those that do not."""
        found, constraint = self._in_batches("Decoding", sources, search, None), search.constraint
        if constraint is None:
            return found
        faulty = {
            source: sources[source]
            for source in sources
            if not all(constraint.accepts(source, each.text) for each in found[source])
        }
        if faulty:
            found |= self._in_batches("Decoding again, under the constraint", faulty, search, constraint)
        found = {source: accepted(ranked, source, constraint)[: search.wanted] for source, ranked in found.items()}
        if unanswered := sum(not ranked for ranked in found.values()):
            log.warning(
                f"For {unanswered:,} of {len(found):,} sources, the search found nothing that search.constraint "
                "accepts, so they have no answer. Try a wider beam, or a higher search.length_ratio."
            )
        return found

    def _in_batches(self, title: str, longest_first: SourceIds, search: Search, guide: Constraint | None) -> Ranked:
        sources, lengths = list(longest_first), np.array(list(map(len, longest_first.values())))
        found: Ranked = {}
        with progress(title, len(sources), show=self.show_progress) as advance:
            for rows in _batches(lengths, search):
                batch = {sources[row]: longest_first[sources[row]] for row in rows}
                found |= zip(batch, self._search(batch, search, guide), strict=True)
                advance(len(rows))
        return found

    def explain(self, source: Words) -> str | None:
        if not isinstance(self.model, ExampleModel):
            return None
        [ranked] = self.predict([source], self.usual_search.for_best(1))
        with self._evaluating():
            return self.model.explain(source, tuple(ranked[0].text.split())) if ranked else ""

    def losses(self, examples: Sequence[Example]) -> list[float]:
        self.check_room(examples, with_targets=True)
        sources = Sequences([self.vocabulary.encode_source(example.source) for example in examples])
        targets = Sequences([self.vocabulary.encode_target(example.target) for example in examples])
        lengths = np.maximum(sources.lengths, targets.lengths)
        longest_first = np.argsort(-lengths, kind="stable")
        losses = np.zeros(len(examples))
        with self._evaluating():
            for places in _batches(lengths[longest_first], Search(batch_tokens=LOSS_BATCH_TOKENS)):
                rows = longest_first[places]
                if isinstance(self.model, ExampleModel):
                    losses[rows] = (-as_output(self.model([examples[row] for row in rows])).log_probs).tolist()
                    continue
                source, target = (side.padded(rows).to(self._device) for side in (sources, targets))
                log_probs = as_output(self.model(Batch.of(Tokens(source), Tokens(target)))).log_probs
                mask = target != PAD
                if log_probs.dim() == 3:
                    log_probs = log_probs[mask]
                of_tokens = -log_probs.gather(1, target[mask, None])[:, 0]  # (N,)
                np.add.at(losses, np.repeat(rows, targets.lengths[rows]), of_tokens.double().cpu().numpy())
        return losses.tolist()

    def tokens(self, source: Words) -> Sequence[str]:
        return self.vocabulary.segmenter.split(source)

    def knows(self, token: str) -> bool:
        return token in self.vocabulary.source.ids

    def check_room(self, examples: Sequence[Example], with_targets: bool) -> None:
        """A model with a fixed number of positions says in `longest_target` what fits."""
        for example in examples if isinstance(self.model, ExampleModel) else []:
            try:
                self.model.check_size(example.source, example.target if with_targets else ())
            except ValueError as error:
                raise BadSettings(
                    f"{example.origin}: {error}. Shorten or remove it, or choose another model."
                ) from error
        for example in examples if hasattr(self.model, "longest_target") else []:
            target_length = len(self.tokens(example.target)) if with_targets else 0
            self._check_room(example.origin, len(self.tokens(example.source)), target_length)

    def _check_room(self, origin: str, source_length: int, target_length: int) -> None:
        if self._longest_target(source_length) < target_length:
            target = f" and a target of {target_length:,}" if target_length else ""
            raise BadSettings(
                f"{origin}: the model has too few positions for a source of {source_length:,} tokens{target}. "
                "Shorten or remove it, or choose another model."
            )

    def _longest_target(self, source_length: int) -> int:
        return self.model.longest_target(source_length) if hasattr(self.model, "longest_target") else sys.maxsize

    @property
    def _device(self) -> torch.device:
        return next(self.model.parameters()).device

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.no_grad(), sharing_cores(), fast_products(self.model):
                yield
        finally:
            self.model.train(was_training)

    def _search(self, encoded: SourceIds, search: Search, guide: Constraint | None) -> list[list[Prediction]]:
        sources = list(encoded)
        if isinstance(self.model, ExampleModel):
            if guide:  # The model has a search of its own, so a constraint chooses among its best.
                search = search.model_copy(update={"beam": max(search.beam, CHOICES)})
                search = search.for_best(search.beam)
            return list(map(list, self.model.predict(sources, search)))
        stepper = self.model if hasattr(self.model, "step") else Recomputing(self.model)
        if guide:
            stepper = Constrained(stepper, guide, self.vocabulary, sources, search.beam)
        elif search.constraint and any(brackets := list(map(search.constraint.brackets_for, sources))):
            stepper = Balanced(stepper, self.vocabulary.target, brackets, self._device)
        ids = Sequences(list(encoded.values()))
        padded = ids.padded(np.arange(len(sources))).to(self._device)
        limits = torch.tensor(
            [min(search.limit(length), self._longest_target(length)) for length in ids.lengths.tolist()]
        )
        if search.beam == 1:
            found = [[best] for best in greedy(stepper, padded, limits, search.length_penalty)]
        else:
            found = beam_search(stepper, padded, limits, search.beam, search.length_penalty, search.wanted)
        return [
            [self._spell(each, source, limit, search.constraint) for each in best]
            for source, best, limit in zip(sources, found, limits.tolist(), strict=True)
        ]

    def _spell(self, hypothesis: Hypothesis, source: Words, limit: int, constraint: Constraint | None) -> Prediction:
        text = " ".join(self.vocabulary.decode(hypothesis.ids, source))
        was_cut = len(hypothesis.ids) >= limit
        if was_cut and constraint and constraint.may_start(source, text) and not constraint.accepts(source, text):
            text = constraint.finished(source, text)
        return Prediction(text, hypothesis.score)


def _batches(falling_lengths: np.ndarray, search: Search) -> list[np.ndarray]:
    """Rows of similar length. The batches are shuffled, so that the pace so far tells the time left."""
    batches, start = [], 0
    while start < len(falling_lengths):
        size = max(1, min(MOST_HYPOTHESES, search.batch_tokens // falling_lengths[start]) // search.beam)
        batches.append(np.arange(start, min(start + size, len(falling_lengths))))
        start += size
    return [batches[number] for number in np.random.default_rng(0).permutation(len(batches))]
