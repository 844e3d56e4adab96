"""The LightningDataModule: meta-train batches, each with its batch of partners."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt
from pytorch_lightning import LightningDataModule

from metacomp.core.errors import BadSettings
from metacomp.core.settings import Settings
from metacomp.datamodules.batching.batch import Batch, PairedBatch, Shard
from metacomp.datamodules.batching.mixing import MixedBySize, MixedByTokens
from metacomp.datamodules.batching.noise import Noise
from metacomp.datamodules.batching.order import Stream, generator, token_cuts
from metacomp.datamodules.batching.pieces import pieces
from metacomp.datamodules.batching.pool import Pool
from metacomp.datamodules.example import Example, NewExamples
from metacomp.datamodules.neighbours import comparable_rows, find_neighbours
from metacomp.datamodules.targets.trees import TreeFormat
from metacomp.datamodules.vocabulary import PAD, Vocabulary
from metacomp.kernels.partners import Partners


class Batching(Settings):
    size: PositiveInt = 128
    """Examples in a batch, over all processes."""
    tokens: PositiveInt | None = None
    """If set, in place of `size`: batches of like length, with at most this many tokens a side."""
    accumulate: PositiveInt = 1
    """Batches in a step."""


def uses_kernel(paired: bool, noise: Noise) -> bool:
    """Whether anything draws partners from the kernel: an objective that takes pairs, or the noise."""
    return paired or noise.uses_kernel


class PairedDataModule(LightningDataModule):
    """An endless stream in which each step's batch is a pure function of the seed and the step.

    `augmented` examples make up `augmented_share` of the batches; `new_examples` are further groups with a share each.
    With `paired=False` there are no meta-test batches.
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
        paired: bool = True,
        augmented: Sequence[Example] = (),
        augmented_share: float = 0.3,
        new_examples: Sequence[NewExamples] = (),
        trees: TreeFormat | None = None,
        cache_dir: Path | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self.seed, self.batching, self.noise, self.paired = seed, batching, noise, paired
        groups = [group for group in (NewExamples(augmented, augmented_share), *new_examples) if group.examples]
        everything = [*examples, *(example for group in groups for example in group.examples)]
        self.originals = len(examples)
        self.augmented = len(everything) - len(examples)
        self.share = sum(group.share for group in groups)

        neighbours = compared = None
        if partners.similarity is not None and uses_kernel(paired, noise):
            compared = comparable_rows(everything, self.originals, partners.similarity, trees)
            neighbours = find_neighbours(
                [everything[row] for row in compared],
                partners.similarity,
                partners.top_k,
                cache_dir=cache_dir,
                trees=trees,
                characters=vocabulary.segmenter.by_character,
                threads=threads,
                tie_seed=partners.tie_seed,
                filler=partners.filler,
            )
        self.pool = Pool(everything, vocabulary, partners, neighbours, compared)
        self.order = self._order(everything, groups)

    def _order(self, examples: Sequence[Example], groups: Sequence[NewExamples]) -> MixedBySize | MixedByTokens:
        budget, lengths = self.batching.tokens, self.pool.lengths
        if budget is None:
            return MixedBySize(self.originals, groups, self.batching.size, self.seed)
        if lengths.max() > budget:
            raise BadSettings(
                f"{examples[int(lengths.argmax())].origin}: {lengths.max()} tokens do not fit in "
                f"batch.tokens={budget}. Raise batch.tokens, or remove the sentence."
            )
        return MixedByTokens(lengths, groups, budget, self.seed)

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
        return self.order(number)

    def batch(self, step: int, rank: int = 0, processes: int = 1) -> PairedBatch:
        train, test = [], []
        for number in range(step * self.batching.accumulate, (step + 1) * self.batching.accumulate):
            rows = self.rows(number)
            train.append(self.noise(self.pool, rows, generator(self.seed, Stream.NOISE, number)))
            if self.paired:
                partners = self.pool.similar(rows, generator(self.seed, Stream.PARTNERS, number))
                rng = generator(self.seed, Stream.PARTNER_NOISE, number)
                test += [self.noise(self.pool, part, rng) for part in self._within_budget(partners)]
        return PairedBatch(step, _shard(train, rank, processes), _shard(test, rank, processes) if test else None)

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


def _shard(batches: Sequence[Batch], rank: int, processes: int) -> Shard:
    sizes = [len(batch.target.ids) for batch in batches]
    own_parts = [
        batch.rows(torch.arange(rank, size, processes)) if processes > 1 else batch
        for batch, size in zip(batches, sizes, strict=True)
        if rank < size
    ]
    cut = [piece for part in own_parts for piece in pieces(part)]
    return Shard(cut, sum(sizes), sum(int((batch.target.ids != PAD).sum()) for batch in batches))
