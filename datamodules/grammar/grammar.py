"""The grammar as a whole: words in, derivations out."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from metacomp.core.brackets import balanced_brackets, is_balanced
from metacomp.core.words import Words
from metacomp.datamodules.grammar.brackets import find_brackets
from metacomp.datamodules.grammar.induction import Derivations, evenly, induce
from metacomp.datamodules.grammar.loose.frames import TreeReader
from metacomp.datamodules.grammar.loose.parser import LooseParser
from metacomp.datamodules.grammar.loose.training import LITTLE_FOUND, train_loose
from metacomp.datamodules.grammar.model import RuleModel, count_links
from metacomp.datamodules.grammar.rules import UNKNOWN, Alphabet, Derivation, Rule, is_slot
from metacomp.datamodules.grammar.trust import least_share, measure_trust

Pair = tuple[Words, Words]
"""A source and its target."""

STRICT_IS_ENOUGH = 0.95
STRICT_ESTIMATE_IS_HIGHER_BY = 0.15
"""The strict rules' fit is measured on the examples that they came from, and the loose rules' is not."""
UNKNOWN_WORD_IS_FILLER = 0.5
"""Loose rules skip a word that they do not know. It is as likely to matter, as `never` does, as not."""
MOST_WITHOUT_A_PILOT, PILOT_IS_ONE_IN = 40_000, 10
"""Large data is first tried on a sample. If that has little grammar, the rest is left alone."""
REFUTING_EXAMPLES = 30_000
LONGEST_TARGET = 20_000

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    derivation: Derivation
    confidence: float
    """The estimated chance that its target is right."""


class Summary(NamedTuple):
    examples: int
    """Distinct training pairs."""
    derived: int
    outliers: int
    accuracy: float
    """Estimated on held-out examples of train."""
    is_strict: bool
    """Whether the strict rules parse first. If not, the rules are those of the loose parser's derivations."""


@dataclass(frozen=True)
class Grammar:
    sources: Alphabet
    targets: Alphabet
    model: RuleModel
    loose: LooseParser | None
    summary: Summary
    precision: float
    """The confidence of a strict parse that is plausible, and not in doubt."""
    doubts: Mapping[str, float]
    brackets: Mapping[str, str]
    """The characters that balance in train's targets."""

    def parse(self, words: Words) -> Answer | None:
        source = self.sources.encode(words)
        answer = self._strict_answer(source) or self._loose_answer(source)
        if answer is None or answer.derivation.target_length() > LONGEST_TARGET:
            return None
        return answer if self.is_balanced(answer.derivation.target()) else None

    def _strict_answer(self, source: str) -> Answer | None:
        parse = self.model.parse(source) if self.summary.is_strict else None
        if parse is None:
            return None
        confidence = min(self.precision, least_share(source, self.doubts))
        return Answer(parse.derivation, confidence * self.model.is_plausible(parse.derivation))

    def _loose_answer(self, source: str) -> Answer | None:
        unknown = source.count(UNKNOWN)
        # Loose rules can skip any word, so they would find a meaning even in a source that is mostly unknown.
        parse = self.loose.parse(source) if self.loose and 2 * unknown <= len(source) else None
        return parse and Answer(parse.derivation, parse.probability * UNKNOWN_WORD_IS_FILLER**unknown)

    def is_balanced(self, target: str) -> bool:
        return is_balanced("".join(self.targets.decode(target)), self.brackets)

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

    if len(examples) > MOST_WITHOUT_A_PILOT:
        pilot = sorted(evenly(examples, len(examples) // PILOT_IS_ONE_IN))
        if _induce(tuple(pilot), len(sources))[2] < LITTLE_FOUND:
            examples = pilot
    derivations, outliers, fit = _induce(tuple(examples), len(sources))
    is_strict, reader, trained = True, None, None
    if fit < STRICT_IS_ENOUGH:
        target_sides = [example.target for example in examples]
        reader = TreeReader(target_sides, find_brackets(target_sides))
        trained = train_loose({example: repeats[example] for example in examples}, reader, len(sources.words) + 1, seed)
    if trained and trained.accuracy + STRICT_ESTIMATE_IS_HIGHER_BY > fit:
        found = {example: trained.parser.derive(example.source, tree) for example, tree in trained.trees.items()}
        derivations = {example: derivation for example, derivation in found.items() if derivation}
        is_strict, outliers = False, 0

    model = _model(derivations, len(sources), refute=is_strict)
    if trained and not is_strict:
        accuracy, precision, doubts = trained.accuracy, 0.0, dict[str, float]()
    else:
        accuracy, precision, doubts = measure_trust(examples, derivations, model)
    summary = Summary(len(pairs), len(derivations), outliers, round(accuracy, 4), is_strict)
    brackets = balanced_brackets(["".join(target) for (_, target), _ in counted])
    loose = trained.parser if trained else None
    grammar = Grammar(sources, targets, model, loose, summary, round(precision, 4), doubts, brackets)
    _announce(grammar)
    return Learned(grammar, {pairs[example]: each for example, each in derivations.items()}, reader)


@lru_cache(2)  # Strict rules depend on no seed, and a run's samples and its parser may have different ones.
def _induce(examples: tuple[Rule, ...], alphabet_size: int) -> tuple[Derivations, int, float]:
    return induce(list(examples), find_brackets([example.target for example in examples]), alphabet_size)[:3]


def _model(derivations: Derivations, alphabet_size: int, refute: bool) -> RuleModel:
    model = RuleModel(count_links(derivations.values()), alphabet_size)
    examples = evenly(sorted(derivations), REFUTING_EXAMPLES)
    return model.refuted_by(example.source for example in examples) if refute else model


def _announce(grammar: Grammar) -> None:
    summary, rules = grammar.summary, grammar.model.rules
    log.info(
        f"The grammar has {len(rules):,} {'strict' if summary.is_strict else 'loose'} rules, "
        f"{sum(rule.slots > 0 for rule in rules):,} of them with slots. They derive {summary.derived:,} of the "
        f"{summary.examples:,} distinct training pairs, and get {summary.accuracy:.0%} right of those held out."
    )
    if summary.outliers:
        log.info(f"{summary.outliers:,} pair(s) contradict far better supported rules, and are set aside.")
    if summary.accuracy < LITTLE_FOUND:
        log.warning(
            f"Little grammar was found: its rules would get about {summary.accuracy:.0%} of new examples right. "
            "This data needs a network: try model=anchored, as in experiment=anchored."
        )
