"""The linear maps that a recurrence's derivative is made of.

A node is a named tensor (N, lanes, ...) with a row for each token, one time step after another. A link says that a
small change in one node adds a linear function of that change to another. It can carry a change forwards (`push`)
or a gradient backwards (`pull`), one step at a time and in place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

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

    @cached_property
    def by_sequence(self) -> Arrangement:
        """From (N, D) to (B, T, D)."""
        rows, sizes = torch.arange(self.sizes[0])[:, None], torch.tensor(self.sizes)
        starts = torch.tensor([0, *accumulate(self.sizes[:-1])])
        return Arrangement([torch.where(rows < sizes, starts + rows, -1)], sum(self.sizes), self.device)


@dataclass(frozen=True)
class Link:
    """target += source, broadcast if need be."""

    source: Place
    target: Place

    def by_step(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Sequence[Sequence[Tensor]]:
        """The arguments of `push` and `pull`, as three lists with an entry for each step."""
        factors = [factor] * len(steps.sizes) if factor is None else factor.split(steps.sizes)
        return source.split(steps.sizes), target.split(steps.sizes), factors

    def push(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        target.add_(source)

    def pull(self, source: Tensor, target: Tensor, factor: Tensor) -> None:
        source.add_(target.sum_to_size(source.shape))

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        """The gradient of `target . link(source)` for the factor, over all steps at once."""
        raise NotImplementedError


class Carry(Link):
    """The next step's target += source."""

    def by_step(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Sequence[Sequence[Tensor]]:
        going_on = [*steps.sizes[1:], 0]
        cuts = [count for size, kept in zip(steps.sizes, going_on, strict=True) for count in (kept, size - kept)]
        return source.split(cuts)[::2], target[steps.sizes[0] :].split(going_on), [factor] * len(going_on)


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

    def by_step(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Sequence[Sequence[Tensor]]:
        source, target = self._rows(source, target, factor)
        sizes = [size * source.shape[-2] // sum(steps.sizes) for size in steps.sizes]
        return source.split(sizes, -2), target.split(sizes, -2), [factor] * len(sizes)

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

    def by_step(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Sequence[Sequence[Tensor]]:
        return source.split(steps.sizes), target.split(steps.sizes), [factor[:size] for size in steps.sizes]

    def factor_gradient(self, source: Tensor, target: Tensor, factor: Tensor, steps: Steps) -> Tensor:
        [source], [target] = (steps.by_sequence.spread(each[:, 0]) for each in (source, target))
        return source.mT @ target
