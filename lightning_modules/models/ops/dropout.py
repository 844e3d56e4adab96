"""Dropout that draws 16 bits an element. On a CPU, `nn.Dropout` spends a sixth of a MAML step drawing doubles."""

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
        """`dropout(relu(x)) / scale`, overwriting `x`. What is dropped is pushed below 0, so no mask is stored."""
        if self.scale != 1:
            x.add_(self._kept(x).sub_(1), alpha=torch.finfo(x.dtype).max)
        return x.relu_()

    def _kept(self, x: Tensor) -> Tensor:
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device).random_(-(2**63), None)
        return bits.view(torch.int16)[: x.numel()].view(x.shape).ge_(self.dropped - LEVELS // 2).to(x.dtype)
