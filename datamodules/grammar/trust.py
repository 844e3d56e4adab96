"""How far a strict parse can be trusted."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from metacomp.datamodules.grammar.induction import CHECKED_EXAMPLES, Derivations, evenly
from metacomp.datamodules.grammar.model import LONGEST_SOURCE, RuleModel, count_links
from metacomp.datamodules.grammar.rules import Rule

FOLDS = 5
MOSTLY_RIGHT = 0.95


class Estimate(NamedTuple):
    accuracy: float
    precision: float
    """The share that is right of the plausible parses."""


def estimate(examples: Sequence[Rule], derivations: Derivations, alphabet_size: int) -> Estimate:
    """Each fold of a sample is parsed with only the rules and counts of the other examples. Outliers are tried too."""
    sample = evenly(examples, CHECKED_EXAMPLES)
    sources = list(dict.fromkeys(example.source for example in sample))
    links = count_links(derivations.values())
    right = plausible = plausible_and_right = 0
    for fold in range(FOLDS):
        held_sources = set(sources[fold::FOLDS])
        held = [example for example in sample if example.source in held_sources]
        own_links = count_links(derivation for e, derivation in derivations.items() if e.source in held_sources)
        model = RuleModel(links - own_links, alphabet_size)
        if not model.rules:
            continue
        model = model.refuted_by(e.source for e in sample if e in derivations and e.source not in held_sources)
        for example in held:
            if parse := model.parse(example.source):
                is_right = parse.derivation.gives(example.target)
                is_plausible = model.is_plausible(parse.derivation)
                right += is_right
                plausible += is_plausible
                plausible_and_right += is_plausible and is_right
    return Estimate(right / len(sample), plausible_and_right / max(1, plausible))


def find_doubts(examples: Sequence[Rule], derivations: Derivations, model: RuleModel) -> dict[str, float]:
    """The signs of a source under which the rules fail on train, each with the share that they get right.

    So an idiom that was set aside as an outlier is not then mistranslated with confidence.
    """
    parses = {example: model.parse(example.source) for example in examples if example not in derivations}
    wrong = [e.source for e, parse in parses.items() if parse and not parse.derivation.gives(e.target)]
    failures = Counter(sign for source in wrong for sign in _signs(source))
    if not failures:
        return {}
    successes = Counter(sign for example in derivations for sign in _signs(example.source) if sign in failures)
    shares = {sign: successes[sign] / (successes[sign] + count) for sign, count in sorted(failures.items())}
    return {sign: round(share, 4) for sign, share in shares.items() if share < MOSTLY_RIGHT}


def least_share(source: str, doubts: Mapping[str, float]) -> float:
    return min(doubts.get(sign, 1) for sign in _signs(source)) if doubts else 1


def _signs(source: str) -> Iterable[str]:
    """The source itself, and each two of its words in their order."""
    return {source, *map("".join, combinations(source[:LONGEST_SOURCE], 2))}
