"""The settings that a method is tuned over: every point of a grid, or random points."""

import math
import random
from collections.abc import Mapping
from itertools import product
from typing import Any, Self

from pydantic import StrictInt, model_validator

from metacomp.core.settings import Settings

Point = dict[str, Any]
DRAWS_FOR_A_TRIAL = 100
DIGITS = 3


class Range(Settings):
    """Whole numbers are drawn if both ends are of that type."""

    low: StrictInt | float
    high: StrictInt | float
    log: bool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and with log also above 0")
        return self

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def of_fractions(self) -> "Range":
        return Range(low=float(self.low), high=float(self.high), log=self.log)

    def draw(self, rng: random.Random) -> float:
        low, high = self.low, self.high + self.is_whole  # A whole number stands for the stretch up to the next.
        value = math.exp(rng.uniform(math.log(low), math.log(high))) if self.log else rng.uniform(low, high)
        rounded = math.floor(value) if self.is_whole else float(f"{value:.{DIGITS}g}")
        return min(max(rounded, self.low), self.high)

    def place_of(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`."""
        low, high, value = (math.log(each) if self.log else each for each in (self.low, self.high, value))
        return (value - low) / (high - low)


def grid_points(grid: Mapping[str, list[Any]]) -> list[Point]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def random_points(grid: Mapping[str, list[Any]], ranges: Mapping[str, Range], trials: int) -> list[Point]:
    """Distinct points, and fewer than `trials` only if there are no more.

    Each key has a random stream of its own. So all methods try the same values of a key, and
    more trials keep the first ones.
    """
    streams = {key: random.Random(key) for key in [*grid, *ranges]}
    points: list[Point] = []
    for _ in range(DRAWS_FOR_A_TRIAL * trials):
        point = {key: streams[key].choice(values) for key, values in grid.items()}
        point |= {key: each.draw(streams[key]) for key, each in ranges.items()}
        if point not in points:
            points.append(point)
        if len(points) == trials:
            break
    return points
