"""The grammar as a whole: words in, derivations out."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from metacomp.core.words import Words
from metacomp.datamodules.grammar.brackets import find_brackets
from metacomp.datamodules.grammar.induction import Derivations, evenly, induce
from metacomp.datamodules.grammar.loose.frames import TreeReader
from metacomp.datamodules.grammar.loose.parser import LooseParser
from metacomp.datamodules.grammar.loose.training import train_loose
from metacomp.datamodules.grammar.model import RuleModel, count_links
from metacomp.datamodules.grammar.rules import UNKNOWN, Alphabet, Derivation, Rule, is_slot

Pair = tuple[Words, Words]
"""A source and its target."""

STRICT_IS_ENOUGH = 0.95
STRICT_ESTIMATE_IS_HIGHER_BY = 0.15
"""The strict rules' accuracy is estimated on the examples that they came from, and the loose rules' is not."""
LITTLE_FOUND = 0.3
REFUTING_EXAMPLES = 30_000
LONGEST_TARGET = 20_000

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    derivation: Derivation
    confidence: float
    """From 0 to 1."""


class Summary(NamedTuple):
    examples: int
    """Distinct training pairs."""
    derived: int
    outliers: int
    accuracy: float
    """An estimate, for new examples like those of training."""
    is_strict: bool
    """Whether the strict rules parse first. If not, the rules are those of the loose parser's derivations."""


@dataclass(frozen=True)
class Grammar:
    sources: Alphabet
    targets: Alphabet
    model: RuleModel
    loose: LooseParser | None
    summary: Summary

    def parse(self, words: Words) -> Answer | None:
        source = self.sources.encode(words)
        parse = self.model.parse(source) if self.summary.is_strict else None
        if parse and parse.derivation.target_length() > LONGEST_TARGET:
            return None
        if parse:
            return Answer(parse.derivation, self.summary.accuracy * self.model.is_plausible(parse.derivation))
        # Loose rules can skip any word, so they would find a meaning even in a source that is mostly unknown.
        loose = self.loose.parse(source) if self.loose and 2 * source.count(UNKNOWN) <= len(source) else None
        return Answer(*loose) if loose else None

    def target(self, derivation: Derivation) -> Words:
        return self.targets.decode(derivation.target())

    def show_rule(self, rule: Rule) -> str:
        return f"{_show(rule.source, self.sources)} -> {_show(rule.target, self.targets)}"

    def show(self, derivation: Derivation) -> str:
        """On one line: each rule in square brackets, with its children after it."""
        return f"[{' '.join([self.show_rule(derivation.rule), *map(self.show, derivation.children)])}]"


def _show(text: str, alphabet: Alphabet) -> str:
    def word(symbol: str) -> str:
        spelt = alphabet.word(symbol)
        looks_like_notation = spelt == "->" or (spelt[0] == "X" and spelt[1:].isdigit())
        return f'"{spelt}"' if looks_like_notation else spelt

    return " ".join(f"X{ord(symbol) + 1}" if is_slot(symbol) else word(symbol) for symbol in text)


class Learned(NamedTuple):
    grammar: Grammar
    derivations: dict[Pair, Derivation]
    """Of the training pairs that have one."""
    reader: TreeReader | None


def learn_grammar(pairs: Sequence[Pair], seed: int = 0) -> Learned:
    """The order of the pairs makes no difference. The seed only matters to loose rules."""
    return _learn(tuple(sorted(Counter(pairs).items())), seed)


@lru_cache(1)  # One run may use the grammar for its samples, its kernel and its parser.
def _learn(counted: tuple[tuple[Pair, int], ...], seed: int) -> Learned:
    sources = Alphabet.learn(source for (source, _), _ in counted)
    targets = Alphabet.learn(target for (_, target), _ in counted)
    pairs = {Rule(sources.encode(pair[0]), targets.encode(pair[1])): pair for pair, _ in counted}
    repeats = {example: count for example, (_, count) in zip(pairs, counted, strict=True)}
    examples = sorted(pairs)

    derivations, outliers, accuracy = _induce(tuple(examples), len(sources))
    is_strict, reader, trained = True, None, None
    if accuracy < STRICT_IS_ENOUGH:
        target_sides = [example.target for example in examples]
        reader = TreeReader(target_sides, find_brackets(target_sides))
        trained = train_loose({example: repeats[example] for example in examples}, reader, len(sources.words) + 1, seed)
    if trained and trained.accuracy + STRICT_ESTIMATE_IS_HIGHER_BY > accuracy:
        found = {example: trained.parser.derive(example.source, tree) for example, tree in trained.trees.items()}
        derivations = {example: derivation for example, derivation in found.items() if derivation}
        is_strict, outliers, accuracy = False, 0, trained.accuracy

    model = _model(derivations, len(sources), refute=is_strict)
    if not any(rule.slots for rule in model.rules):  # It has only learned the examples by heart.
        accuracy = 0
    summary = Summary(len(examples), len(derivations), outliers, round(accuracy, 4), is_strict)
    grammar = Grammar(sources, targets, model, trained.parser if trained else None, summary)
    _announce(grammar)
    return Learned(grammar, {pairs[example]: each for example, each in derivations.items()}, reader)


@lru_cache(1)  # Strict rules depend on no seed, and a run's samples and its parser may have different ones.
def _induce(examples: tuple[Rule, ...], alphabet_size: int) -> tuple[Derivations, int, float]:
    return induce(list(examples), find_brackets([example.target for example in examples]), alphabet_size)


def _model(derivations: Derivations, alphabet_size: int, refute: bool) -> RuleModel:
    model = RuleModel(count_links(derivations.values()), alphabet_size)
    examples = evenly(sorted(derivations), REFUTING_EXAMPLES)
    return model.refuted_by(example.source for example in examples) if refute else model


def _announce(grammar: Grammar) -> None:
    summary, rules = grammar.summary, grammar.model.rules
    log.info(
        f"The grammar has {len(rules):,} {'strict' if summary.is_strict else 'loose'} rules, "
        f"{sum(rule.slots > 0 for rule in rules):,} of them with slots. They derive {summary.derived:,} of the "
        f"{summary.examples:,} distinct training pairs."
    )
    if summary.outliers:
        log.info(f"{summary.outliers:,} pair(s) contradict far better supported rules, and are set aside.")
    if summary.accuracy < LITTLE_FOUND:
        log.warning(
            f"Little grammar was found: its rules would get about {summary.accuracy:.0%} of new examples right. "
            "This data needs a network."
        )
