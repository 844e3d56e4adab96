"""Differentiating a recurrence twice without recording its steps.

Autograd spends hundreds of small operations on each time step of a second derivative, and forms each weight's gradient
anew at every one. But only the first pass is nonlinear. The other three sweep the same few linear links, backwards,
forwards and backwards again. Their factors, and all gradients of weights, are computed for all steps at once, by
ordinary operations that autograd differentiates as usual.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from metacomp.lightning_modules.models.ops.links import Link, Nodes, Steps, Views, at

Derivative = Sequence[tuple[Link, Tensor | str | None]]
"""One step's links in the order of computation, each with its factor or the name of the weight that is its factor."""


@dataclass
class _Recurrence:
    loop: Callable[[Nodes], Sequence[Nodes]]
    derivative: Callable[[Nodes], Derivative]
    steps: Steps
    given_names: list[str]
    node_names: list[str] = field(default_factory=list)
    """Known once the loop has run."""


@dataclass
class _Graph:
    links: list[Link]
    shapes: dict[str, torch.Size]
    steps: Steps


def unroll(
    loop: Callable[[Nodes], Sequence[Nodes]], derivative: Callable[[Nodes], Derivative], steps: Steps, **given: Tensor
) -> Nodes:
    """Run `loop(given)`, which returns each step's nodes, and join them. `derivative(nodes)` says how they are linked.

    Each tensor of `given` is a weight that a link names, a term (N, ...) that `loop` adds to the node of its name, or a
    constant such as a mask. `loop` must use no other tensor, or `torch.func` could not transform it.
    """
    recurrence = _Recurrence(loop, derivative, steps, list(given))
    with torch.autocast(steps.device.type, enabled=False):
        dtype = max((tensor.dtype for tensor in given.values()), key=lambda dtype: dtype.itemsize)
        values = _Unroll.apply(recurrence, *(tensor.to(dtype) for tensor in given.values()))
    return dict(zip(recurrence.node_names, values, strict=True))


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(recurrence: _Recurrence, *tensors: Tensor) -> tuple[Tensor, ...]:
        with torch.inference_mode():  # Its many small operations are cheaper without autograd's bookkeeping.
            by_step = recurrence.loop(dict(zip(recurrence.given_names, tensors, strict=True)))
        recurrence.node_names = list(by_step[0])
        return tuple(torch.cat([nodes[name] for nodes in by_step]) for name in recurrence.node_names)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        recurrence, *tensors = inputs
        given = dict(zip(recurrence.given_names, tensors, strict=True))
        known = given | dict(zip(recurrence.node_names, output, strict=True))
        ctx.recurrence, ctx.known_names = recurrence, list(known)
        ctx.save_for_backward(*known.values())
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *arriving: Tensor | None) -> tuple[Tensor | None, ...]:
        recurrence = ctx.recurrence
        names, steps = recurrence.node_names, recurrence.steps
        known = dict(zip(ctx.known_names, ctx.saved_tensors, strict=True))
        linked = recurrence.derivative(known)
        factors = [known[factor] if isinstance(factor, str) else factor for _, factor in linked]
        graph = _Graph([link for link, _ in linked], {name: known[name].shape for name in names}, steps)
        gradients = dict(zip(names, _Sweep.apply(graph, True, *arriving, *factors), strict=True))
        for link, weight in linked:
            if isinstance(weight, str):
                source, target = at(known, link.source), at(gradients, link.target)
                gradients[weight] = link.factor_gradient(source, target, known[weight], steps)
        return None, *(gradients.get(name) for name in recurrence.given_names)


class _Sweep(torch.autograd.Function):
    """Spreads a seed for each node along the links. The derivative of a sweep is the sweep the other way."""

    @staticmethod
    def forward(graph: _Graph, backwards: bool, *tensors: Any) -> tuple[Tensor, ...]:
        links, shapes, steps = graph.links, graph.shapes, graph.steps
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
        return tuple(nodes.values())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.graph, ctx.backwards, *tensors = inputs
        factors = tensors[len(output) :]
        ctx.save_for_backward(*output, *factors)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *arriving: Tensor | None) -> tuple[Tensor | None, ...]:
        graph, backwards = ctx.graph, ctx.backwards
        links, shapes, steps = graph.links, graph.shapes, graph.steps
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
