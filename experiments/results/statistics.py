"""Means, spreads and significance tests over seeds."""

import math
import warnings
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from metacomp.experiments.store.records import Spread

SPREADS = {"sd": "standard deviation", "ci": "95% interval"}

LEVEL = 0.05
POWER = 0.8
MOST_SEEDS = 10**6
LARGEST_SHIFT = 1_000  # SciPy's noncentral t fails on far larger ones, and the power is 1 by then.

BySeed = Mapping[int, float]


class Estimate(NamedTuple):
    mean: float
    spread: float | None
    """None for a single run."""


def estimate(values: Collection[float], spread: Spread) -> Estimate | None:
    """The mean, with the sample standard deviation or half of Student's 95% interval."""
    n = len(values)
    if n < 2:
        return Estimate(next(iter(values)), None) if n else None
    deviation = float(np.std(list(values), ddof=1))
    half = float(stats.t.ppf(0.975, n - 1)) * deviation / math.sqrt(n)
    return Estimate(float(np.mean(list(values))), deviation if spread == "sd" else half)


def welch(a: BySeed, b: BySeed) -> float | None:
    """The two-sided p-value, or None where the test is not defined: too few runs, or no variance at all."""
    if min(len(a), len(b)) < 2 or not (_varies(a.values()) or _varies(b.values())):
        return None
    with warnings.catch_warnings(action="ignore"):  # SciPy remarks on a sample that is constant.
        return float(stats.ttest_ind(list(a.values()), list(b.values()), equal_var=False).pvalue)


def welch_interval(a: BySeed, b: BySeed) -> tuple[float, float] | None:
    """The 95% interval of the mean of `a` less that of `b`."""
    if welch(a, b) is None:
        return None
    with warnings.catch_warnings(action="ignore"):
        low, high = stats.ttest_ind(list(a.values()), list(b.values()), equal_var=False).confidence_interval()
    return float(low), float(high)


def seeds_needed(a: BySeed, b: BySeed, gain: float, level: float = LEVEL) -> int | None:
    """How many seeds of each method Welch's test needs to find a true gain four times in five, at their spread."""
    if welch(a, b) is None:
        return None
    first, second = (float(np.var(list(each.values()), ddof=1)) for each in (a, b))

    def power(seeds: int) -> float:
        freedom = (seeds - 1) * (first + second) ** 2 / (first**2 + second**2)
        shift = gain / math.sqrt((first + second) / seeds)
        return float(stats.nct.sf(stats.t.ppf(1 - level / 2, freedom), freedom, min(shift, LARGEST_SHIFT)))

    return 2 + bisect_left(range(2, MOST_SEEDS), POWER, key=power)


def paired(a: BySeed, b: BySeed) -> float | None:
    """The same for the differences, on the seeds that both have."""
    differences = [a[seed] - b[seed] for seed in a if seed in b]
    return float(stats.ttest_1samp(differences, 0).pvalue) if len(differences) > 1 and _varies(differences) else None


def _varies(values: Collection[float]) -> bool:
    return max(values) - min(values) > 1e-9


def holm(p_values: Sequence[float | None], tests: int | None = None) -> list[float | None]:
    """Holm's correction. By default, a test that is not defined still counts towards the number of `tests`."""
    corrected: list[float | None] = [None] * len(p_values)
    least = 0.0
    smallest_first = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    for rank, (p, place) in enumerate(smallest_first):
        least = max(least, min(1.0, p * ((tests or len(p_values)) - rank)))
        corrected[place] = least
    return corrected
