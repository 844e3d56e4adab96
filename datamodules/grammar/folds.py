"""Cutting examples into folds, so that each can be judged by what the others teach."""

from collections.abc import Iterable

from metacomp.datamodules.grammar.rules import Rule

FOLDS = 5


def folds_by_source(examples: Iterable[Rule]) -> dict[str, int]:
    """Examples with the same source share a fold."""
    sources = dict.fromkeys(example.source for example in examples)
    return {source: number % FOLDS for number, source in enumerate(sources)}
