"""Training a loose parser."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import torch

from metacomp.core.progress import progress
from metacomp.datamodules.grammar.folds import FOLDS, folds_by_source
from metacomp.datamodules.grammar.loose.examples import TreeExample, batches
from metacomp.datamodules.grammar.loose.frames import Node, TreeReader
from metacomp.datamodules.grammar.loose.layout import Layout
from metacomp.datamodules.grammar.loose.parser import LONGEST_SOURCE, LooseParser, one_thread, zero_tables
from metacomp.datamodules.grammar.loose.priors import Priors, learn_priors
from metacomp.datamodules.grammar.rules import Rule

MOST_FRAMES = 400
LONGEST_TARGET = 200
LEAST_USABLE_SHARE = 0.5
LITTLE_FOUND = 0.3
MOST_WORK = 3e10
"""For one pass: each example's spans, times the states, times the dots. It keeps training to a few minutes."""
PILOT_WORK, PILOT_EXAMPLES = 4e9, 600
"""Larger data is first tried on so little, which takes about 20 seconds."""
MOST_REPEATS = 3
EPOCHS = 6
BATCH = 16
LEARNING_RATE = 0.1
WEIGHT_DECAY = 1e-4


class Trained(NamedTuple):
    parser: LooseParser
    trees: dict[Rule, Node]
    """Of the examples that it was trained on."""
    accuracy: float
    """An estimate on the low side: the mean probability of a target when its example is first met."""


def train_loose(examples: Mapping[Rule, int], reader: TreeReader, words: int, seed: int) -> Trained | None:
    """`examples` says how often each occurs. None if loose rules would get little right, as in translation."""
    trees = _usable_trees(list(examples), reader)
    if len(trees) < max(FOLDS, LEAST_USABLE_SHARE * len(examples)):
        return None
    layout = Layout.of(trees.values(), reader.label)
    work = sum(len(example.source) ** 2 for example in trees) / 2 * len(layout.states) * len(layout.dots)

    def examples_within(budget: float) -> int:
        return min(len(trees), max(FOLDS, int(len(trees) * budget / work)))

    pilot_size, size = min(PILOT_EXAMPLES, examples_within(PILOT_WORK)), examples_within(MOST_WORK)
    pilot = _train_on(pilot_size, examples, trees, layout, words, seed)
    return _train_on(size, examples, trees, layout, words, seed) if pilot and size > pilot_size else pilot


def _train_on(
    size: int, examples: Mapping[Rule, int], trees: dict[Rule, Node], layout: Layout, words: int, seed: int
) -> Trained | None:
    rng, usable_share = random.Random(seed), len(trees) / len(examples)
    chosen = rng.sample(list(trees), size)
    folds = folds_by_source(chosen)
    training = [
        TreeExample(example.source, trees[example], folds[example.source])
        for example in chosen
        for _ in range(min(examples[example], MOST_REPEATS))
    ]

    pairs = Counter(e.source[i : i + 2] for e in training for i in range(len(e.source) - 1))
    word_pairs = sorted(pair for pair, count in pairs.items() if count > 1)
    with one_thread(), torch.enable_grad():
        *of_folds, priors = learn_priors(training, layout, words)
        learned = zero_tables(layout, words, len(word_pairs))
        roots = {tree.frame for tree in trees.values()}
        children = {child.frame for tree in trees.values() for node in tree.nodes() for child in node.children}
        fixed = {
            "is_root": torch.tensor([frame in roots for frame in layout.frame_numbers]),
            "is_child": torch.tensor([frame in children for frame in layout.frame_numbers]),
        }
        parser = LooseParser(layout, word_pairs, priors, learned | fixed)
        accuracy = _fit(parser, list(learned.values()), training, of_folds, rng)
    if accuracy * usable_share < LITTLE_FOUND:
        return None
    return Trained(parser, {example: trees[example] for example in sorted(chosen)}, accuracy * usable_share)


def _usable_trees(examples: Sequence[Rule], reader: TreeReader) -> dict[Rule, Node]:
    short = [e for e in examples if len(e.source) <= LONGEST_SOURCE and len(e.target) <= LONGEST_TARGET]
    trees = {example: tree for example in short if (tree := reader.tree(example.target))}
    counts = Counter(node.frame for tree in trees.values() for node in tree.nodes())
    frequent = set(sorted(counts, key=lambda frame: (-counts[frame], frame))[:MOST_FRAMES])
    return {example: tree for example, tree in trees.items() if all(node.frame in frequent for node in tree.nodes())}


def _fit(
    parser: LooseParser,
    tables: list[torch.Tensor],
    examples: list[TreeExample],
    of_folds: Sequence[Priors],
    rng: random.Random,
) -> float:
    """Maximise the conditional likelihood, and keep the mean of the second half's weights. Return the accuracy."""
    for table in tables:
        table.requires_grad_()
    optimizer = torch.optim.Adagrad(tables, LEARNING_RATE, weight_decay=WEIGHT_DECAY, initial_accumulator_value=0.01)
    sums, steps, first_met = [torch.zeros_like(table) for table in tables], 0, []
    with progress("Learning loose rules", EPOCHS * len(examples)) as advance:
        for epoch in range(EPOCHS):
            shuffled = batches(rng.sample(examples, len(examples)), lambda e: (len(e.source), e.fold), BATCH)
            for batch in rng.sample(shuffled, len(shuffled)):
                sources, trees, folds = zip(*batch, strict=True)
                log_probabilities = parser.log_probabilities(sources, trees, of_folds[folds[0]])
                optimizer.zero_grad()
                (-log_probabilities[log_probabilities.isfinite()].sum()).backward()
                optimizer.step()
                advance(len(batch))
                if epoch == 0:
                    first_met += log_probabilities.detach().exp().tolist()
                if 2 * epoch >= EPOCHS:
                    steps += 1
                    for total, table in zip(sums, tables, strict=True):
                        total += table.detach()
            if epoch == 0 and (accuracy := fmean(first_met[len(first_met) // 2 :])) < LITTLE_FOUND:
                return accuracy  # More passes would not make it useful.
    for total, table in zip(sums, tables, strict=True):
        table.requires_grad_(False).copy_(total / steps)
    return accuracy
