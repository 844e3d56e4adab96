"""The training examples as ids, with their neighbours."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from metacomp.core.errors import MetacompError
from metacomp.datamodules.batching.batch import Batch, Sequences, Tokens
from metacomp.datamodules.example import Example, check_length
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.kernels.partners import Partners
from metacomp.kernels.top_k import Neighbours


class Pool:
    """The examples that batches are drawn from. A row is an example's number."""

    def __init__(
        self,
        examples: Sequence[Example],
        vocabulary: Vocabulary,
        partners: Partners,
        neighbours: Neighbours | None,
        compared: Sequence[int] | None = None,
        originals: int | None = None,
    ) -> None:
        """`compared` lists the rows that `neighbours` was found among, if that is not all of them."""
        self.examples = examples
        self.originals = originals or len(examples)
        """The rows from this one on are an augmenter's."""
        self.vocabulary, self.partners, self.neighbours = vocabulary, partners, neighbours
        self._compared = np.arange(len(examples)) if compared is None else np.array(compared)
        self._places = np.full(len(examples), -1)  # Each row's place among the compared ones.
        self._places[self._compared] = np.arange(len(self._compared))
        self.sources = Sequences([vocabulary.encode_source(example.source) for example in examples])
        self.targets = Sequences([vocabulary.encode_target(example.target) for example in examples])
        for side, lengths in ("source", self.sources.lengths), ("target", self.targets.lengths - 1):
            check_length(range(lengths.max()), f"{examples[int(lengths.argmax())].origin}: the {side}")
        self.lengths = np.maximum(self.sources.lengths, self.targets.lengths)

    def batch(self, rows: np.ndarray) -> Batch:
        """These rows, padded, with no noise."""
        return Batch.of(Tokens(self.sources.padded(rows)), Tokens(self.targets.padded(rows)))

    def similar(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A partner for each row, from the kernel's distribution."""
        return self.partners.draw(np.arange(len(rows)), len(self.lengths), self._neighbours_of(rows), rng)

    def _neighbours_of(self, rows: np.ndarray) -> Neighbours | None:
        if self.partners.similarity is not None and self.neighbours is None:
            raise MetacompError("The noise calls pool.similar, which needs neighbours. Give it uses_kernel = True.")
        if self.neighbours is None:
            return None
        places = self._places[rows]
        ids = self.neighbours.ids[places]
        exists = (ids >= 0) & (places >= 0)[:, None]
        scores = np.where(exists, self.neighbours.scores[places], -np.inf)
        return Neighbours(np.where(exists, self._compared[ids], -1), scores)

    def of_like_length(self, rows: np.ndarray, bound: int, rng: np.random.Generator) -> np.ndarray:
        """A partner for each row, uniform over the examples whose target length is within `bound` of its own."""
        order, lengths = self._by_length
        own = self.targets.lengths[rows]
        return order[rng.integers(lengths.searchsorted(own - bound), lengths.searchsorted(own + bound, "right"))]

    @cached_property
    def _by_length(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.targets.lengths, kind="stable")
        return order, self.targets.lengths[order]
