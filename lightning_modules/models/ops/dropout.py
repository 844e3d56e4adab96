"""Dropout that draws 16 bits an element. On a CPU, `nn.Dropout` spends a sixth of a MAML step drawing doubles."""

from typing import Any

import torch
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Module):
    """The rate is rounded down to a multiple of 1 / 65,536."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = int(rate * LEVELS)

    @property
    def scale(self) -> float:
        return LEVELS / (LEVELS - self.dropped) if self.training else 1.0

    def forward(self, x: Tensor) -> Tensor:
        return x if self.scale == 1 else x * self._kept(x).mul_(self.scale)

    def onto(self, residual: Tensor, x: Tensor) -> Tensor:
        """`residual + dropout(x)`."""
        return residual + x if self.scale == 1 else torch.addcmul(residual, x, self._kept(x).mul_(self.scale))

    def after_relu(self, x: Tensor) -> Tensor:
        """`dropout(relu(x)) / scale`, overwriting `x`. The result is its own mask, so nothing else is stored."""
        return _Rectify.apply(x, None if self.scale == 1 else self._kept(x))

    def _kept(self, x: Tensor) -> Tensor:
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        return bits.view(torch.int16)[: x.numel()].view(x.shape).ge_(self.dropped - LEVELS // 2).to(x.dtype)


class _Rectify(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, kept: Tensor | None) -> Tensor:
        ctx.mark_dirty(x)
        ctx.save_for_backward(x.relu_() if kept is None else x.relu_().mul_(kept))
        return x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return torch.ops.aten.threshold_backward(gradient, ctx.saved_tensors[0].detach(), 0), None
