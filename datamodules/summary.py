"""What is worth knowing about a corpus before training on it."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.vocabulary import UNK, Vocabulary


class SetSummary(NamedTuple):
    examples: int
    mean_lengths: tuple[float, float]
    """In tokens, for the source and the target; so are the next two."""
    longest: tuple[int, int]
    unseen: tuple[float, float]
    """The share of tokens that train lacks."""
    duplicates: int
    in_train: int | None
    """Examples whose source is also in train."""
    targets_in_train: int | None
    first: Example


def summarise(corpus: Corpus, vocabulary: Vocabulary) -> dict[str, SetSummary]:
    trained_on = {example.source for example in corpus.train}
    trained_targets = {example.target for example in corpus.train}

    def summarise_set(examples: Sequence[Example], is_train: bool) -> SetSummary:
        sources = _measure(vocabulary.encode_source(example.source) for example in examples)
        targets = _measure(vocabulary.encode_target(example.target)[:-1] for example in examples)
        distinct = {(example.source, example.target) for example in examples}
        return SetSummary(
            examples=len(examples),
            mean_lengths=(sources.mean_length, targets.mean_length),
            longest=(sources.longest, targets.longest),
            unseen=(sources.unseen, targets.unseen),
            duplicates=len(examples) - len(distinct),
            in_train=None if is_train else sum(example.source in trained_on for example in examples),
            targets_in_train=None if is_train else sum(example.target in trained_targets for example in examples),
            first=examples[0],
        )

    evaluation = {name: summarise_set(examples, is_train=False) for name, examples in corpus.evaluation.items()}
    return {"train": summarise_set(corpus.train, is_train=True), **evaluation}


class _Side(NamedTuple):
    mean_length: float
    longest: int
    unseen: float


def _measure(sentences: Iterable[list[int]]) -> _Side:
    lengths, unseen = [], 0
    for ids in sentences:
        lengths.append(len(ids))
        unseen += ids.count(UNK)
    return _Side(fmean(lengths), max(lengths), unseen / sum(lengths))
