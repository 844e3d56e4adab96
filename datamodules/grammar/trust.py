"""How far a strict parse can be trusted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from metacomp.datamodules.grammar.induction import CHECKED_EXAMPLES, Derivations, evenly
from metacomp.datamodules.grammar.model import LONGEST_SOURCE, RuleModel, count_links
from metacomp.datamodules.grammar.rules import Rule

FOLDS = 5
MOST_TRIED = 30_000
MOSTLY_RIGHT = 0.95


class Trust(NamedTuple):
    accuracy: float
    precision: float
    """The share that is right of the plausible parses."""
    doubts: dict[str, float]
    """The signs of a source under which the rules fail, each with the share that they get right."""


class _Verdict(NamedTuple):
    is_right: bool
    is_plausible: bool


def measure_trust(examples: Sequence[Rule], derivations: Derivations, alphabet_size: int) -> Trust:
    """On held-out examples. Every outlier is among them, so that an idiom is not mistranslated with confidence."""
    sample = evenly(examples, MOST_TRIED)
    underived = evenly([example for example in examples if example not in derivations], MOST_TRIED)
    verdicts = _held_out_verdicts(sorted({*sample, *underived}), derivations, alphabet_size)
    of_sample = [verdicts[example] for example in sample if example in verdicts]
    of_plausible = [verdict.is_right for verdict in of_sample if verdict.is_plausible]
    accuracy = sum(verdict.is_right for verdict in of_sample) / len(sample)
    return Trust(accuracy, sum(of_plausible) / max(1, len(of_plausible)), _doubts(verdicts))


def _held_out_verdicts(examples: Sequence[Rule], derivations: Derivations, alphabet_size: int) -> dict[Rule, _Verdict]:
    """Each fold is parsed with only the rules and counts of the other examples. One with no parse has no verdict."""
    folds = {source: number % FOLDS for number, source in enumerate(dict.fromkeys(e.source for e in examples))}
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


def _doubts(verdicts: Mapping[Rule, _Verdict]) -> dict[str, float]:
    failures = Counter(sign for e, verdict in verdicts.items() if not verdict.is_right for sign in _signs(e.source))
    right = [example for example, verdict in verdicts.items() if verdict.is_right] if failures else []
    successes = Counter(sign for example in right for sign in _signs(example.source) if sign in failures)
    shares = {sign: successes[sign] / (successes[sign] + count) for sign, count in sorted(failures.items())}
    return {sign: round(share, 4) for sign, share in shares.items() if share < MOSTLY_RIGHT}


def least_share(source: str, doubts: Mapping[str, float]) -> float:
    return min(doubts.get(sign, 1) for sign in _signs(source)) if doubts else 1


def _signs(source: str) -> Iterable[str]:
    """The source itself, and each two of its words in their order."""
    return {source, *map("".join, combinations(source[:LONGEST_SOURCE], 2))}
