"""Layer normalisation with its second derivative in closed form. PyTorch's takes three times as many passes.

With y = (x - mean) * r, the Jacobian J is symmetric: J g = r * (g - mean(g) - y * mean(g * y)). PyTorch's fused
backward kernel computes that, so it serves for most of the second derivative too.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        """(N, D) when gradients are on."""
        if not torch.is_grad_enabled():
            return super().forward(input)
        return _Normalise.apply(input.to(self.weight.dtype), self.weight, self.bias, self.eps)


def _fused(g: Tensor, x: Tensor, mean: Tensor, r: Tensor, weight: Tensor, wanted: list[bool]) -> tuple[Tensor, ...]:
    """J (g * weight), and the sums over rows of g * y and of g."""
    return torch.ops.aten.native_layer_norm_backward(g, x, x.shape[-1:], mean, r, weight, weight, wanted)


class _Normalise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
        output, mean, r = torch.native_layer_norm(x, x.shape[-1:], weight, bias, eps)
        ctx.save_for_backward(x, weight, mean, r)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        return *_Gradient.apply(gradient.contiguous(), *ctx.saved_tensors), None


class _Gradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, g: Tensor, x: Tensor, weight: Tensor, mean: Tensor, r: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(g, x, weight, mean, r)
        return _fused(g, x, mean, r, weight, [True, True, True])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, v: Tensor, v_weight: Tensor, v_bias: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        g, x, weight, mean, r = ctx.saved_tensors
        ones, only_first = torch.ones_like(weight), [True, False, False]
        y = (x - mean).mul_(r)
        jv, jg = _fused(v.contiguous(), x, mean, r, ones, only_first)[0], _fused(g, x, mean, r, weight, only_first)[0]
        g_jv, scale = g * jv, -r / x.shape[-1]
        for_x = _fused(g, x, mean, r, v_weight.contiguous(), only_first)[0]
        for_x.addcmul_(y, scale * (g_jv @ weight)[:, None])
        for_x.addcmul_(jv, scale * ((g * y) @ weight)[:, None])
        for_x.addcmul_(jg, scale * (v * y).sum(1, keepdim=True))
        return torch.addcmul(v_bias, jv, weight).addcmul_(y, v_weight), for_x, g_jv.sum(0), None, None
