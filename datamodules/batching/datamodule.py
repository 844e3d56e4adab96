"""The LightningDataModule: meta-train batches, each with its batch of partners."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import torch
from pytorch_lightning import LightningDataModule

from metacomp.core.errors import BadSettings, MetacompError
from metacomp.datamodules.batching.batch import Batch, PairedBatch, Shard
from metacomp.datamodules.batching.mixing import MixedBySize, MixedByTokens
from metacomp.datamodules.batching.noise import Noise, uses_kernel
from metacomp.datamodules.batching.order import Stream, generator, token_cuts
from metacomp.datamodules.batching.pieces import example_pieces, pieces
from metacomp.datamodules.batching.pool import Pool
from metacomp.datamodules.batching.sampler import Sampler
from metacomp.datamodules.batching.settings import Batching
from metacomp.datamodules.example import Example, NewExamples
from metacomp.datamodules.neighbours import comparable_rows, find_neighbours
from metacomp.datamodules.targets.trees import TreeFormat
from metacomp.datamodules.vocabulary import PAD, Vocabulary
from metacomp.kernels.partners import Partners
from metacomp.kernels.top_k import Neighbours

_Part = tuple[np.ndarray, np.random.Generator]
"""Some rows, and the source of their noise."""


class PairedDataModule(LightningDataModule):
    """An endless stream in which each step's batch is a pure function of the seed and the step.

    `augmented` examples make up `augmented_share` of the batches; `new_examples` are further groups with a share each.
    With `paired=False` there are no meta-test batches. An `ExampleModel` needs `as_text=True`, and takes no noise.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        vocabulary: Vocabulary,
        partners: Partners = Partners(),  # noqa: B008 (settings are immutable)
        *,
        seed: int = 0,
        batching: Batching = Batching(),  # noqa: B008
        noise: Noise = Noise(),  # noqa: B008
        sampler: Sampler = Sampler(),  # noqa: B008
        paired: bool = True,
        as_text: bool = False,
        augmented: Sequence[Example] = (),
        augmented_share: float = 0.3,
        new_examples: Sequence[NewExamples] = (),
        trees: TreeFormat | None = None,
        cache_dir: Path | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self.seed, self.batching, self.noise, self.paired = seed, batching, noise, paired
        self.vocabulary, self.partners, self.sampler, self.as_text = vocabulary, partners, sampler, as_text
        if as_text and type(noise) is not Noise:
            raise MetacompError(
                f"{type(noise).__name__} changes a batch's tokens, and as_text gives none. Leave it out."
            )
        self.trees, self.cache_dir, self.threads = trees, cache_dir, threads
        self.groups = [group for group in (NewExamples(augmented, augmented_share), *new_examples) if group.examples]
        self.examples = [*examples, *(example for group in self.groups for example in group.examples)]
        self.originals = len(examples)
        self.augmented = len(self.examples) - len(examples)

    def prepare_data(self) -> None:
        """Build the neighbour cache. Lightning calls this in one process of each node."""
        self._neighbours  # noqa: B018

    def setup(self, stage: str) -> None:
        self.order  # noqa: B018

    @cached_property
    def _neighbours(self) -> tuple[Neighbours | None, Sequence[int] | None]:
        """With the rows that they were found among."""
        partners = self.partners
        if partners.similarity is None or not uses_kernel(self.paired, self.noise):
            return None, None
        compared = comparable_rows(self.examples, self.originals, partners.similarity, self.trees)
        neighbours = find_neighbours(
            [self.examples[row] for row in compared],
            partners.similarity,
            partners.top_k,
            cache_dir=self.cache_dir,
            trees=self.trees,
            characters=self.vocabulary.segmenter.by_character,
            threads=self.threads,
            tie_seed=partners.tie_seed,
            filler=partners.filler,
        )
        return neighbours, compared

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.examples, self.vocabulary, self.partners, *self._neighbours, originals=self.originals)

    @cached_property
    def order(self) -> MixedBySize | MixedByTokens:
        budget, lengths = self.batching.tokens, self.pool.lengths
        if budget is None:
            return MixedBySize(self.originals, self.groups, self.batching.size, self.seed)
        if lengths.max() > budget:
            raise BadSettings(
                f"{self.examples[int(lengths.argmax())].origin}: {lengths.max()} tokens do not fit in "
                f"batch.tokens={budget}. Raise batch.tokens, or remove the sentence."
            )
        return MixedByTokens(lengths, self.groups, budget, self.seed)

    def describe(self) -> str:
        size = f"{self.batching.tokens} tokens" if self.batching.tokens else f"{self.batching.size} examples"
        new = f" and {self.augmented:,} new ones" if self.augmented else ""
        return f"batches of {size} from {self.originals:,} examples{new}"

    def steps_in(self, epochs: float) -> int:
        """Steps that pass over the original examples this many times."""
        return math.ceil(epochs * self.order.batches_per_epoch / self.batching.accumulate)

    def examples_in(self, steps: int) -> int:
        """The meta-train examples of the first steps, new ones included."""
        batches = steps * self.batching.accumulate
        if self.batching.tokens is None:
            return batches * self.batching.size
        epochs, rest = divmod(batches, int(self.order.batches_per_epoch))
        assert isinstance(self.order, MixedByTokens)
        slots = self.order.slots
        return epochs * len(slots.lengths) + sum(map(len, slots.epoch(epochs)[:rest]))

    def rows(self, number: int) -> np.ndarray:
        """The examples of a meta-train batch."""
        rng, step = generator(self.seed, Stream.SAMPLER, number), number // self.batching.accumulate
        return self.sampler.checked_rows(step, self.order(number), self.pool, rng)

    def batch(self, step: int, rank: int = 0, processes: int = 1) -> PairedBatch:
        train: list[_Part] = []
        test: list[_Part] = []
        for number in range(step * self.batching.accumulate, (step + 1) * self.batching.accumulate):
            rows, rng = self.rows(number), generator(self.seed, Stream.NOISE, number)
            train += [(part, rng) for part in ([rows] if self._fits(rows) else self._within_budget(rows))]
            if self.paired:
                partners = self.pool.similar(rows, generator(self.seed, Stream.PARTNERS, number))
                rng = generator(self.seed, Stream.PARTNER_NOISE, number)
                test += [(part, rng) for part in self._within_budget(partners)]
        return PairedBatch(
            step, self._shard(train, rank, processes), self._shard(test, rank, processes) if test else None
        )

    def _shard(self, parts: Sequence[_Part], rank: int, processes: int) -> Shard:
        if not self.as_text:
            batches = [self.noise.apply(self.pool.batch(rows), self.pool, rows, rng) for rows, rng in parts]
            return _shard_of_tokens(batches, rank, processes)
        cut = [piece for rows, _ in parts for piece in example_pieces(rows[rank::processes], self.pool)]
        every = np.concatenate([rows for rows, _ in parts])
        return Shard(cut, len(every), int(self.pool.targets.lengths[every].sum()))

    def _fits(self, rows: np.ndarray) -> bool:
        """A sampler's rows may be longer than the usual ones."""
        return self.batching.tokens is None or len(rows) * self.pool.lengths[rows].max() <= self.batching.tokens

    def _within_budget(self, rows: np.ndarray) -> list[np.ndarray]:
        """The partners of short examples may be long."""
        if self.batching.tokens is None:
            return [rows]
        rows = rows[np.argsort(self.pool.lengths[rows], kind="stable")]
        return np.split(rows, token_cuts(self.pool.lengths[rows], self.batching.tokens))

    def train_dataloader(self) -> Iterator[PairedBatch]:
        # A generator starts late, so a resumed trainer has its step by then.
        first, rank, processes = 0, 0, 1
        if self.trainer:
            first, rank, processes = self.trainer.global_step, self.trainer.global_rank, self.trainer.world_size
        for step in count(first):
            yield self.batch(step, rank, processes)


def _shard_of_tokens(batches: Sequence[Batch], rank: int, processes: int) -> Shard:
    sizes = [len(batch.target.ids) for batch in batches]
    own_parts = [
        batch.rows(torch.arange(rank, size, processes)) if processes > 1 else batch
        for batch, size in zip(batches, sizes, strict=True)
        if rank < size
    ]
    cut = [piece for part in own_parts for piece in pieces(part)]
    return Shard(cut, sum(sizes), sum(int((batch.target.ids != PAD).sum()) for batch in batches))
