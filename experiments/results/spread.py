"""A sample that needs no seed."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def evenly_spread(items: Sequence[T], most: int) -> list[T]:
    """All of them, or so many at equal distances."""
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]
