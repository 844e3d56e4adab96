"""Differentiating a recurrence twice without recording its steps.

Autograd spends hundreds of small operations on each time step of a second derivative, and forms each weight's gradient
anew at every one. But only the first pass is nonlinear. The other three sweep the same few linear links, backwards,
forwards and backwards again. Their factors, and all gradients of weights, are computed for all steps at once, by
ordinary operations that autograd differentiates as usual.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from metacomp.lightning_modules.models.ops.links import Link, Nodes, Steps, Views, at

Derivative = Sequence[tuple[Link, Tensor | str | None]]
"""One step's links in the order of computation, each with its factor or the name of the weight that is its factor."""


def unroll(
    loop: Callable[[Nodes], Sequence[Nodes]], derivative: Callable[[Nodes], Derivative], steps: Steps, **given: Tensor
) -> Nodes:
    """Run `loop(given)`, which returns each step's nodes, and join them. `derivative(nodes)` says how they are linked.

    Each tensor of `given` is a weight that a link names, or a term (N, ...) that `loop` adds to the node of its name.
    """
    names: list[str] = []
    with torch.autocast(steps.device.type, enabled=False):
        dtype = max((tensor.dtype for tensor in given.values()), key=lambda dtype: dtype.itemsize)
        values = _Unroll.apply((loop, derivative, steps, list(given), names), *(t.to(dtype) for t in given.values()))
    return dict(zip(names, values, strict=True))


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, about: Any, *tensors: Tensor) -> tuple[Tensor, ...]:
        loop, derivative, steps, given_names, names = about
        given = dict(zip(given_names, tensors, strict=True))
        with torch.inference_mode():  # Its many small operations are cheaper without autograd's bookkeeping.
            by_step = loop(given)
        names.extend(by_step[0])
        values = tuple(torch.cat([nodes[name] for nodes in by_step]) for name in names)
        weights = {name: tensor for name, tensor in given.items() if name not in names}
        ctx.about = derivative, steps, given_names, names, list(weights)
        ctx.save_for_backward(*values, *weights.values())
        ctx.set_materialize_grads(False)
        return values

    @staticmethod
    def backward(ctx: Any, *arriving: Tensor | None) -> tuple[Tensor | None, ...]:
        derivative, steps, given_names, names, weight_names = ctx.about
        known = dict(zip([*names, *weight_names], ctx.saved_tensors, strict=True))
        linked = derivative(known)
        factors = [known[factor] if isinstance(factor, str) else factor for _, factor in linked]
        graph = [link for link, _ in linked], {name: known[name].shape for name in names}, steps
        gradients = dict(zip(names, _Sweep.apply(graph, True, *arriving, *factors), strict=True))
        for link, weight in linked:
            if isinstance(weight, str):
                source, target = at(known, link.source), at(gradients, link.target)
                gradients[weight] = link.factor_gradient(source, target, known[weight], steps)
        return None, *(gradients[name] for name in given_names)


class _Sweep(torch.autograd.Function):
    """Spreads a seed for each node along the links. The derivative of a sweep is the sweep the other way."""

    @staticmethod
    def forward(ctx: Any, graph: Any, backwards: bool, *tensors: Any) -> tuple[Tensor, ...]:
        links, shapes, steps = graph
        seeds, factors = tensors[: len(shapes)], tensors[len(shapes) :]
        like = next(seed for seed in seeds if seed is not None)
        nodes = {
            name: like.new_zeros(shape) if seed is None else seed.clone(memory_format=torch.contiguous_format)
            for (name, shape), seed in zip(shapes.items(), seeds, strict=True)
        }
        moves = [link.pull if backwards else link.push for link in links]
        views = Views(nodes, steps)
        arguments = [
            zip(*link.by_step(views, factor), strict=True) for link, factor in zip(links, factors, strict=True)
        ]
        work = [call for step in zip(*arguments, strict=True) for call in zip(moves, step, strict=True)]
        for move, operands in reversed(work) if backwards else work:
            move(*operands)
        ctx.about = graph, backwards
        ctx.save_for_backward(*nodes.values(), *factors)
        ctx.set_materialize_grads(False)
        return tuple(nodes.values())

    @staticmethod
    def backward(ctx: Any, *arriving: Tensor | None) -> tuple[Tensor | None, ...]:
        (links, shapes, steps), backwards = graph, _ = ctx.about
        saved = ctx.saved_tensors
        own, factors = dict(zip(shapes, saved, strict=False)), saved[len(shapes) :]
        other = dict(zip(shapes, _Sweep.apply(graph, not backwards, *arriving, *factors), strict=True))
        changes, gradients = (other, own) if backwards else (own, other)
        for_factors = [
            link.factor_gradient(at(changes, link.source), at(gradients, link.target), factor, steps)
            if needed
            else None
            for link, factor, needed in zip(links, factors, ctx.needs_input_grad[-len(links) :], strict=True)
        ]
        seeds = zip(other.values(), ctx.needs_input_grad[2:], strict=False)
        return None, None, *(value if needed else None for value, needed in seeds), *for_factors
