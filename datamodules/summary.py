"""What is worth knowing about a corpus before training on it."""

from collections.abc import Sequence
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


def summarise(corpus: Corpus, vocabulary: Vocabulary) -> dict[str, SetSummary]:
    trained_on = {example.source for example in corpus.train}

    def of(examples: Sequence[Example], is_train: bool) -> SetSummary:
        sides = (
            [(len(ids := vocabulary.encode_source(e.source)), ids.count(UNK)) for e in examples],
            [(len(ids := vocabulary.encode_target(e.target)) - 1, ids.count(UNK)) for e in examples],
        )
        source, target = ([length for length, _ in side] for side in sides)
        unseen = [sum(count for _, count in side) for side in sides]
        return SetSummary(
            len(examples),
            (fmean(source), fmean(target)),
            (max(source), max(target)),
            (unseen[0] / sum(source), unseen[1] / sum(target)),
            len(examples) - len({(example.source, example.target) for example in examples}),
            None if is_train else sum(example.source in trained_on for example in examples),
        )

    return {"train": of(corpus.train, True), **{name: of(e, False) for name, e in corpus.evaluation.items()}}
