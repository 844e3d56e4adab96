"""The loose parser's training examples, and batches of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from metacomp.datamodules.grammar.loose.frames import Node
from metacomp.datamodules.grammar.rules import UNKNOWN

NO_WORD = 0
"""The number of an unknown word, and of what lies beyond either end of a source."""

T = TypeVar("T")


class TreeExample(NamedTuple):
    source: str
    tree: Node
    fold: int


def word_numbers(sources: Sequence[str]) -> Tensor:
    """(B, n), for sources of one length."""
    return torch.tensor([[ord(word) - ord(UNKNOWN) for word in source] for source in sources])


def batches(items: Iterable[T], key: Callable[[T], Hashable], size: int) -> list[list[T]]:
    """Each batch's items have the same key."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]
