"""The base class of datasets, and holding a dev set out of train."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from pydantic import PositiveInt

from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.core.words import Words
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.segmenters import Tokenising
from metacomp.datamodules.targets.form import Form
from metacomp.datamodules.targets.trees import TreeFormat
from metacomp.datamodules.vocabulary import Vocabulary

HELD_OUT_SHARE = 0.05
HELD_OUT_MOST = 1_000


class Dataset(Settings):
    """A subclass declares its settings as fields and defines `read`."""

    scoring_fields: ClassVar[tuple[str, ...]] = ()
    """The fields that only say what to score. A change to one scores a finished run again, without training."""

    name: str
    trees: TreeFormat | None = None
    tokens: Tokenising = "words"
    bpe_size: PositiveInt = 10_000
    via: Form | None = None
    """A form of the targets that models learn in their place. Predictions are turned back before they are scored."""

    @property
    def learned_trees(self) -> TreeFormat | None:
        """The format of the targets that models learn."""
        return (self.via and self.via.trees) or self.trees

    def load_as_learned(self, store: BenchmarkStore) -> Corpus:
        corpus = self.load(store)
        return self.via.fitted(corpus.train).converted_corpus(corpus) if self.via else corpus

    def learn_vocabulary(self, train: Sequence[Example]) -> Vocabulary:
        return Vocabulary.learn(train, self.tokens, self.bpe_size)

    def read(self, store: BenchmarkStore) -> Corpus:
        raise NotImplementedError

    def count_right(self, examples: Sequence[Example]) -> int | None:
        """How many of some new examples are right, if the dataset has a way to tell."""
        return None

    def load(self, store: BenchmarkStore) -> Corpus:
        """The corpus, with a dev set held out from train if it has none."""
        corpus = self.read(store)
        if "dev" in corpus.evaluation:
            return corpus
        train, dev = hold_out(corpus.train)
        return replace(corpus, train=train, evaluation={"dev": dev, **corpus.evaluation}, dev_held_out=True)


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """Split off a dev set that depends on no seed and no file order.

    Repeated sources and one-word sources are held out last, because benchmarks use them to teach primitives.
    """
    counts = Counter(example.source for example in examples)
    if len(counts) < 2:
        raise MetacompError("The training set is too small to hold a dev set out. Add examples, or set dataset.dev.")

    def rank(source: Words) -> tuple[int, bool, bytes]:
        is_one_word = len(source) == 1
        text_hash = hashlib.sha256(" ".join(source).encode()).digest()
        return counts[source], is_one_word, text_hash

    size = round(HELD_OUT_SHARE * len(counts))
    size = max(1, min(HELD_OUT_MOST, size))
    held_out = set(sorted(counts, key=rank)[:size])
    train = [example for example in examples if example.source not in held_out]
    dev = [example for example in examples if example.source in held_out]
    return train, dev
