"""Samples from the grammar that the training set induces."""

import logging
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveInt

from metacomp.core.progress import progress
from metacomp.datamodules.augment.base import Augmenter
from metacomp.datamodules.example import MAX_TOKENS, Example
from metacomp.datamodules.grammar.grammar import LONGEST_TARGET, Learned, learn_grammar
from metacomp.datamodules.grammar.loose.training import LITTLE_FOUND
from metacomp.datamodules.grammar.model import LONGEST_SOURCE
from metacomp.datamodules.grammar.rules import Rule
from metacomp.datamodules.grammar.sampler import Sampler

SAMPLES_FOR_AN_EXAMPLE = 4
FEWEST_SAMPLES = 10_000
DEEP_SHARE = 0.3
DRAWS_IN_A_ROUND = 500
LEAST_YIELD = 0.02
"""Drawing stops when a round finds so few new samples. The language is then used up."""
LEAST_PROBABILITY = 0.5

log = logging.getLogger(__name__)


class GrammarSamples(Augmenter):
    """A sample is kept only if its source is new, and parsing that source gives its target back."""

    count: PositiveInt | None = None
    """None: four for each distinct training pair, and at least 10,000."""
    stretch: Annotated[float, Field(ge=1)] = 3.0
    """Recursion may make a sample this many times as long as the longest training example."""

    def generate(self, examples: Sequence[Example]) -> list[Example]:
        learned = learn_grammar([(example.source, example.target) for example in examples], self.seed)
        grammar = learned.grammar
        if grammar.summary.accuracy < LITTLE_FOUND or not grammar.model.rules:
            return []
        wanted = self.count or max(FEWEST_SAMPLES, SAMPLES_FOR_AN_EXAMPLE * grammar.summary.examples)
        sampler = Sampler(grammar.model, grammar.summary.is_strict, self.seed)
        longest_source = max(len(example.source) for example in examples)
        longest_target = max(len(example.target) for example in examples)
        tried = {grammar.sources.encode(example.source) for example in examples}

        samples: list[Rule] = []
        if not sampler.is_recursive and self.stretch > 1:
            log.info("No rule is recursive, so the samples are no longer than the training examples.")
        deep_wanted = round(DEEP_SHARE * wanted) if sampler.is_recursive and self.stretch > 1 else 0
        stages = [(sampler.deep, self.stretch, deep_wanted), (sampler.plain, 1, wanted)]
        with progress("Sampling", wanted) as advance:
            for draw, stretch, until in stages:
                longest = min(LONGEST_SOURCE, int(stretch * longest_source))
                while len(samples) < until:
                    drawn = filter(None, [draw(longest) for _ in range(DRAWS_IN_A_ROUND)])
                    pairs = {each.source(): each.target() for each in drawn if each.target_length() <= LONGEST_TARGET}
                    most = min(MAX_TOKENS, stretch * longest_target)
                    new = [Rule(*pair) for pair in pairs.items() if pair[0] not in tried and len(pair[1]) <= most]
                    tried.update(sample.source for sample in new)
                    kept = _parsed_back(new, learned)
                    advance(min(len(kept), until - len(samples)))
                    samples += kept[: until - len(samples)]
                    if len(kept) < LEAST_YIELD * DRAWS_IN_A_ROUND:
                        break
        return [Example(grammar.sources.decode(source), grammar.targets.decode(target)) for source, target in samples]


def _parsed_back(samples: Sequence[Rule], learned: Learned) -> list[Rule]:
    grammar, _, reader = learned
    samples = [sample for sample in samples if grammar.is_balanced(sample.target)]
    if grammar.summary.is_strict:
        parses = {sample: grammar.model.parse(sample.source) for sample in samples}
        return [sample for sample, parse in parses.items() if parse and parse.derivation.gives(sample.target)]
    assert grammar.loose and reader
    trees = {sample: tree for sample in samples if (tree := reader.tree(sample.target))}
    probabilities = grammar.loose.probabilities([(sample.source, tree) for sample, tree in trees.items()])
    return [sample for sample, probability in zip(trees, probabilities, strict=True) if probability > LEAST_PROBABILITY]
