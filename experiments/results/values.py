"""The kinds of number that a comparison gives, and how each is written."""

from typing import NamedTuple


class Score(NamedTuple):
    """A mean, and the spread after its ± if it has one."""

    mean: float
    spread: float | None
    decimals: int = 1


class Difference(NamedTuple):
    value: float
    decimals: int = 1


class PValue(NamedTuple):
    value: float


class Count(NamedTuple):
    value: int


class Interval(NamedTuple):
    low: float
    high: float
    decimals: int = 1


Cell = str | int | float | Score | Difference | PValue | Count | Interval | None


def show(cell: Cell) -> str:
    match cell:
        case None:
            return "n/a"
        case Score(mean, None, decimals):
            return f"{mean:.{decimals}f}"
        case Score(mean, spread, decimals):
            return f"{mean:.{decimals}f} ± {spread:.{decimals}f}"
        case PValue(value):
            return f"{value:.3f}" if value >= 0.001 else "< 0.001"
        case Difference(value, decimals):
            return f"{value:+z.{decimals}f}"
        case Count(value):
            return f"{value:,}"
        case Interval(low, high, decimals):
            return f"{low:+z.{decimals}f} to {high:+z.{decimals}f}"
        case float():
            return f"{cell:.1f}"
    return str(cell)


def number(cell: Cell) -> float | None:
    """What a cell is sorted by, unless it is text or empty."""
    if isinstance(cell, tuple):
        return cell[0]
    return None if isinstance(cell, str) else cell
