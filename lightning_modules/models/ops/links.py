"""The linear maps that a recurrence's derivative is made of.

A node is a named tensor (N, lanes, ...) with a row for each token, one time step after another. A link says that a
small change in one node adds a linear function of that change to another. It can carry a change forwards (`push`)
or a gradient backwards (`pull`), one step at a time and in place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from metacomp.lightning_modules.models.ops.packing import Arrangement

Nodes = Mapping[str, Tensor]
Place = str | tuple[str, int, int]
"""A node, or (node, i, n) for the i-th of n equal slices of its last axis."""


def at(nodes: Nodes, place: Place) -> Tensor:
    return nodes[place] if isinstance(place, str) else nodes[place[0]].chunk(place[2], -1)[place[1]]


class Steps:
    """How many sequences are running at each time step. They are sorted, so those are always the first."""

    def __init__(self, sizes: list[int], device: torch.device) -> None:
        self.sizes, self.device = sizes, device

    def split(self, tensor: Tensor) -> Sequence[Tensor]:
        return tensor.split_with_sizes(self.sizes)

    @cached_property
    def by_sequence(self) -> Arrangement:
        """From (N, D) to (B, T, D)."""
        rows, sizes = torch.arange(self.sizes[0])[:, None], torch.tensor(self.sizes)
        starts = torch.tensor([0, *accumulate(self.sizes[:-1])])
        return Arrangement([torch.where(rows < sizes, starts + rows, -1)], sum(self.sizes), self.device)


class Views:
    """Each place of some nodes, whole and step by step. Views cost as much as small sums, so each is made once."""

    def __init__(self, nodes: Nodes, steps: Steps) -> None:
        self.steps = steps
        self.whole = whole = cache(lambda place: at(nodes, place))
        self.by_step = cache(lambda place: steps.split(whole(place)))


Operands = Sequence[Sequence[Any]]
"""The source, the target and the factor, each as a list with an entry for each step."""


@dataclass(frozen=True)
class Link:
    """target += source, broadcast if need be."""

    source: Place
    target: Place

    def by_step(self, views: Views, factor: Tensor) -> Operands:
        """The arguments of `push` and `pull`."""
        factors = [factor] * len(views.steps.sizes) if factor is None else views.steps.split(factor)
        return views.by_step(self.source), views.by_step(self.target), factors

    def push(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        target.add_(source)

    def pull(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        source.add_(target.sum_to_size(source.shape))

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        """The gradient of `target . link(source)` for the factor, over all steps at once."""
        raise NotImplementedError


class Carry(Link):
    """The next step's target += source."""

    def by_step(self, views: Views, factor: Tensor) -> Operands:
        sizes, going_on = views.steps.sizes, [*views.steps.sizes[1:], 0]
        steps = zip(views.by_step(self.source), sizes, going_on, strict=True)
        sources = [rows if kept == size else rows[:kept] for rows, size, kept in steps]
        targets = views.by_step(self.target)
        return sources, [*targets[1:], targets[0][:0]], [factor] * len(sizes)


class Scale(Link):
    """target += source * factor."""

    def push(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        target.addcmul_(source, factor)

    def pull(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        source.addcmul_(target, factor)

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        return source * target


class Softmax(Link):
    """The derivative of a softmax whose output is the factor. It is symmetric."""

    def push(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        scaled = source * factor
        target.add_(scaled).addcmul_(factor, scaled.sum(-1, keepdim=True), value=-1)

    def pull(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        self.push(target, source, factor)

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        source_mean, target_mean = ((each * factor).sum(-1, keepdim=True) for each in (source, target))
        return target * (source - source_mean) - source * target_mean


class Matrix(Link):
    """target += source @ factor, with one matrix (K, M), or one for each lane (lanes, K, M)."""

    def by_step(self, views: Views, factor: Tensor) -> Operands:
        source, target = self._rows(views.whole(self.source), views.whole(self.target), factor)
        rows_of_a_token = source.shape[-2] // sum(views.steps.sizes)
        sizes = [size * rows_of_a_token for size in views.steps.sizes]
        return source.split_with_sizes(sizes, -2), target.split_with_sizes(sizes, -2), [factor] * len(sizes)

    def push(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        if factor.dim() == 2:
            target.addmm_(source, factor)
        else:
            target.add_(source.bmm(factor))

    def pull(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        self.push(target, source, factor.mT)

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        source, target = self._rows(source, target, factor)
        return source.mT @ target

    def _rows(self, source: Tensor, target: Tensor, factor: Tensor) -> tuple[Tensor, Tensor]:
        if factor.dim() == 2:
            return source.view(-1, factor.shape[0]), target.view(-1, factor.shape[1])
        return source.transpose(0, 1), target.transpose(0, 1)


class SequenceMatrix(Matrix):
    """target += source @ factor, with one matrix for each sequence (B, K, M), and one lane."""

    def by_step(self, views: Views, factor: Tensor) -> Operands:
        return views.by_step(self.source), views.by_step(self.target), [factor[:size] for size in views.steps.sizes]

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        [source], [target] = (steps.by_sequence.spread(each[:, 0]) for each in (source, target))
        return source.mT @ target
