"""Each method against the baseline, and each pair of methods."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from metacomp.experiments.results.analysis import UNSEEN, Analysis
from metacomp.experiments.results.bootstrap import Bootstrap, bootstrap
from metacomp.experiments.results.comparisons import Group
from metacomp.experiments.results.statistics import LEVEL, holm, paired, seeds_needed, welch, welch_interval
from metacomp.experiments.results.values import Cell, Difference, Interval, PValue


class Contrast(NamedTuple):
    """One method less another. The p-values have Holm's correction, and the intervals none."""

    method: Group
    other: Group
    difference: Difference | None
    interval: Interval | None
    by_welch: float | None
    by_pairs: float | None
    by_bootstrap: float | None
    bootstrap_interval: Interval | None
    shared_seeds: int
    seeds_needed: int | None
    tests: int
    """How many the correction counts."""
    fewest_seeds: int

    def cells(self) -> list[Cell]:
        welch_p, paired_p, bootstrap_p = (
            None if p is None else PValue(p) for p in (self.by_welch, self.by_pairs, self.by_bootstrap)
        )
        t_tests = [self.difference, welch_p, paired_p, self.shared_seeds, self.interval]
        return [*t_tests, bootstrap_p, self.bootstrap_interval, self.seeds_needed]


def contrasts(analysis: Analysis, pairs: Sequence[tuple[Group, Group]], set_name: str) -> list[Contrast]:
    """One family of tests."""
    decimals = analysis.metrics[analysis.metric].decimals
    scores = [(analysis.scores(method, set_name), analysis.scores(other, set_name)) for method, other in pairs]
    resampled = [_bootstrap(analysis, *pair, set_name) for pair in pairs]
    tests = sum(bool(a and b) for a, b in scores)  # A method with no score on this set is not tested.
    by_welch = holm([welch(a, b) for a, b in scores], tests)
    by_pairs = holm([paired(a, b) for a, b in scores], tests)
    by_bootstrap = holm([each.p if each else None for each in resampled], tests)
    found = []
    for number, ((a, b), ends) in enumerate(zip(scores, resampled, strict=True)):
        interval = welch_interval(a, b)
        contrast = Contrast(
            *pairs[number],
            difference=Difference(fmean(a.values()) - fmean(b.values()), decimals) if a and b else None,
            interval=Interval(*interval, decimals) if interval else None,
            by_welch=by_welch[number],
            by_pairs=by_pairs[number],
            by_bootstrap=by_bootstrap[number],
            bootstrap_interval=Interval(ends.low, ends.high, decimals) if ends else None,
            shared_seeds=len(a.keys() & b.keys()),
            seeds_needed=seeds_needed(a, b, analysis.gain, LEVEL / max(1, tests)),
            tests=tests,
            fewest_seeds=min(len(a), len(b)),
        )
        found.append(contrast)
    return found


def _bootstrap(analysis: Analysis, method: Group, other: Group, set_name: str) -> Bootstrap | None:
    whole = analysis.set if set_name == UNSEEN else set_name
    checksums = {run.result.data.get(whole) for run in [*method.finished, *other.finished]}
    a, b = analysis.verdicts(method, set_name), analysis.verdicts(other, set_name)
    return bootstrap(a, b) if a and b and len(checksums) == 1 else None


@lru_cache(4)  # The tables and the verdict ask for the same ones.
def against_baseline(analysis: Analysis, set_name: str) -> list[Contrast]:
    baseline, *methods = analysis.methods
    return contrasts(analysis, [(method, baseline) for method in methods], set_name)


@lru_cache(2)
def all_pairs(analysis: Analysis, set_name: str) -> list[Contrast]:
    return contrasts(analysis, [(later, earlier) for earlier, later in combinations(analysis.methods, 2)], set_name)
