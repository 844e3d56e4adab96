"""The training examples as ids, with their neighbours."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from metacomp.core.cache import default_cache_dir
from metacomp.core.errors import MetacompError
from metacomp.datamodules.batching.batch import Batch, Sequences, Tokens
from metacomp.datamodules.example import Example, check_length
from metacomp.datamodules.targets.trees import TreeFormat, target_tree
from metacomp.datamodules.vocabulary import Characters, Vocabulary
from metacomp.kernels.base import Kernel
from metacomp.kernels.cache import cached_neighbours
from metacomp.kernels.partners import Partners
from metacomp.kernels.top_k import Neighbours


def check_readable(kernel: Kernel | None, trees: TreeFormat | None) -> None:
    if kernel is not None and kernel.reads == "tree" and trees is None:
        raise MetacompError(
            "The tree kernels need targets that are trees, and this dataset's are not. Use kernel=levenshtein or "
            "kernel=string, or name the format of your own trees with dataset.trees."
        )


def kernel_items(kernel: Kernel, examples: Sequence[Example], trees: TreeFormat | None, characters: bool) -> list[Any]:
    """What the kernel compares, for each example."""
    check_readable(kernel, trees)
    if trees and kernel.reads == "tree":
        return [target_tree(example, trees) for example in examples]
    sentences = [getattr(example, kernel.reads) for example in examples]
    return [Characters().split(words) for words in sentences] if characters else sentences


def find_neighbours(
    examples: Sequence[Example],
    kernel: Kernel,
    k: int = 1000,
    *,
    cache_dir: str | Path | None = None,
    trees: TreeFormat | None = None,
    characters: bool = False,
    threads: int | None = None,
) -> Neighbours:
    """Each example's k nearest others, from the cache. The tree kernels need the targets' format in `trees`."""
    if k < 1 or not examples:
        raise MetacompError("Neighbours need at least one example, and k of at least 1.")
    items, folder = kernel_items(kernel, examples, trees, characters), Path(cache_dir or default_cache_dir())
    return cached_neighbours(kernel, items, [example.source for example in examples], k, folder, threads)


class Pool:
    def __init__(
        self, examples: Sequence[Example], vocabulary: Vocabulary, partners: Partners, neighbours: Neighbours | None
    ) -> None:
        self.vocabulary, self.partners, self.neighbours = vocabulary, partners, neighbours
        self.sources = Sequences([vocabulary.encode_source(example.source) for example in examples])
        self.targets = Sequences([vocabulary.encode_target(example.target) for example in examples])
        for side, lengths in ("source", self.sources.lengths), ("target", self.targets.lengths - 1):
            check_length(range(lengths.max()), f"{examples[int(lengths.argmax())].origin}: the {side}")
        self.lengths = np.maximum(self.sources.lengths, self.targets.lengths)

    def batch(self, rows: np.ndarray) -> Batch:
        return Batch.of(Tokens(self.sources.padded(rows)), Tokens(self.targets.padded(rows)))

    def similar(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A partner for each row, from the kernel's distribution."""
        return self.partners.draw(rows, len(self.sources.lengths), self.neighbours, rng)

    def of_like_length(self, rows: np.ndarray, bound: int, rng: np.random.Generator) -> np.ndarray:
        """A partner for each row, uniform over the examples whose target length is within `bound` of its own."""
        order, lengths = self._by_length
        own = self.targets.lengths[rows]
        return order[rng.integers(lengths.searchsorted(own - bound), lengths.searchsorted(own + bound, "right"))]

    @cached_property
    def _by_length(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.targets.lengths, kind="stable")
        return order, self.targets.lengths[order]
