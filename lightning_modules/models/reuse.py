"""Products with a matrix that a loop uses at every time step.

Autograd would form the matrix's gradient at each step and add it to the total, which for a few rows costs more than
the step. Here each backward step only notes its two factors, and one large product settles them all at the end. The
backward step is itself such a product, so the same holds for second derivatives.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Notes = defaultdict[int, list[tuple[Tensor, Tensor]]]
"""Factors by backward pass, so that a pass that never reaches the matrix leaves nothing to the next."""


class Reused:
    """A matrix (K, M), or a stack of them (B, K, M) of which a step may use only the first few."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix, self.notes = matrix.detach(), Notes(list)
        self.link = _Settle.apply(matrix, self.notes) if matrix.requires_grad and torch.is_grad_enabled() else None

    def __call__(self, x: Tensor) -> Tensor:
        """`x @ matrix`."""
        if self.link is None:
            return x @ _leading(self.matrix, x)
        return _Product.apply(x, self.link, self.matrix, self.notes, False)


def _leading(matrix: Tensor, x: Tensor) -> Tensor:
    return matrix if matrix.dim() == 2 else matrix[: len(x)]


def _backward_pass() -> int:
    return torch._C._current_graph_task_id()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, link: Tensor, matrix: Tensor, notes: Notes, transposed: bool) -> Tensor:
        ctx.save_for_backward(x, link)
        ctx.rest = matrix, notes, transposed
        matrix = _leading(matrix, x)
        return x @ (matrix.mT if transposed else matrix)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        (x, link), (matrix, notes, transposed) = ctx.saved_tensors, ctx.rest
        x, gradient = x.to(matrix.dtype), gradient.to(matrix.dtype)  # They differ under autocast.
        notes[_backward_pass()].append((gradient, x) if transposed else (x, gradient))
        return _Product.apply(gradient, link, matrix, notes, not transposed), None, None, None, None


class _Settle(torch.autograd.Function):
    """Every product depends on this node's output, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, notes: Notes) -> Tensor:
        ctx.notes = notes
        return matrix.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, None]:  # type: ignore[override]
        if not (factors := ctx.notes.pop(_backward_pass(), None)):
            return None, None
        left, right = (_join(side) for side in zip(*factors, strict=True))
        return left.mT @ right, None


def _join(factors: Sequence[Tensor]) -> Tensor:
    if len({factor.shape[:-2] for factor in factors}) == 1:
        return torch.cat(list(factors), -2)
    return pad_sequence(list(factors)).flatten(1, 2)  # (B, steps * rows, K), with zeros for finished sequences
