"""How far a strict parse can be trusted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from metacomp.datamodules.grammar.folds import FOLDS, folds_by_source
from metacomp.datamodules.grammar.induction import CHECKED_EXAMPLES, Derivations, evenly
from metacomp.datamodules.grammar.model import LONGEST_SOURCE, RuleModel, count_links
from metacomp.datamodules.grammar.rules import Rule

MOST_TRIED = 30_000
MOSTLY_RIGHT = 0.95
BENEFIT_OF_DOUBT = 2
"""Each pair of words counts as seen in so many further, ordinary examples."""
WHOLE = chr(0)
"""It marks a doubt of a whole source."""


class Trust(NamedTuple):
    accuracy: float
    precision: float
    """The share that is right of the plausible parses."""
    doubts: dict[str, float]
    """The sources and the pairs of words with which the rules fail, each with the share that they get right."""


class _Verdict(NamedTuple):
    is_right: bool
    is_plausible: bool


def measure_trust(examples: Sequence[Rule], derivations: Derivations, model: RuleModel) -> Trust:
    """On held-out examples. Every outlier is among them, so that an idiom is not mistranslated with confidence."""
    sample = evenly(examples, MOST_TRIED)
    underived = evenly([example for example in examples if example not in derivations], MOST_TRIED)
    verdicts = _held_out_verdicts(sorted({*sample, *underived}), derivations, model.alphabet_size)
    of_sample = [verdicts[example] for example in sample if example in verdicts]
    of_plausible = [verdict.is_right for verdict in of_sample if verdict.is_plausible]
    accuracy = sum(verdict.is_right for verdict in of_sample) / len(sample)
    precision = sum(of_plausible) / max(1, len(of_plausible))
    return Trust(accuracy, precision, _doubts(verdicts, precision, model))


def _held_out_verdicts(examples: Sequence[Rule], derivations: Derivations, alphabet_size: int) -> dict[Rule, _Verdict]:
    """Each fold is parsed with only the rules and counts of the other examples. One with no parse has no verdict."""
    folds = folds_by_source(examples)
    links, refuting = count_links(derivations.values()), evenly(sorted(derivations), CHECKED_EXAMPLES)
    verdicts = {}
    for fold in range(FOLDS):
        held = [example for example in examples if folds[example.source] == fold]
        model = RuleModel(links - count_links(derivations[e] for e in held if e in derivations), alphabet_size)
        if not model.rules:
            continue
        model = model.refuted_by(example.source for example in refuting if folds.get(example.source) != fold)
        for example in held:
            if parse := model.parse(example.source):
                is_right = parse.derivation.gives(example.target)
                verdicts[example] = _Verdict(is_right, model.is_plausible(parse.derivation))
    return verdicts


def _doubts(verdicts: Mapping[Rule, _Verdict], precision: float, model: RuleModel) -> dict[str, float]:
    wrong = [example for example, verdict in verdicts.items() if not verdict.is_right]
    failures = Counter(pair for example in wrong for pair in _word_pairs(example.source))
    right = [example for example, verdict in verdicts.items() if verdict.is_right] if wrong else []
    successes = Counter(pair for example in right for pair in _word_pairs(example.source) if pair in failures)
    doubts = {}
    for pair, count in sorted(failures.items()):
        share = (successes[pair] + BENEFIT_OF_DOUBT * precision) / (successes[pair] + count + BENEFIT_OF_DOUBT)
        if share < MOSTLY_RIGHT:
            doubts[pair] = round(share, 4)
    for example in wrong:  # With its own counts, the whole model may get it right.
        parse, key = model.parse(example.source), WHOLE + example.source
        doubts[key] = min(doubts.get(key, 1.0), float(parse is not None and parse.derivation.gives(example.target)))
    return doubts


def least_share(source: str, doubts: Mapping[str, float]) -> float:
    if not doubts or WHOLE + source in doubts:
        return doubts.get(WHOLE + source, 1)
    return min((doubts.get(pair, 1) for pair in _word_pairs(source)), default=1)


def _word_pairs(source: str) -> set[str]:
    """Each two of its words, in their order."""
    return set(map("".join, combinations(source[:LONGEST_SOURCE], 2)))
