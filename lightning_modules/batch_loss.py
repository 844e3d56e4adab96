"""A batch's loss as a function of the parameters, with its first and second derivatives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

Parameters = dict[str, Tensor]
HessianProduct = Callable[[Parameters], Parameters]

LOSS = ""
"""The key of the loss in a dict that also holds its gradient, so that both are summed at once. No parameter has it."""


def add(theta: Parameters, direction: Parameters, scale: float = 1.0) -> Parameters:
    """`theta + scale * direction`, outside autograd."""
    return {name: torch.add(value.detach(), direction[name].detach(), alpha=scale) for name, value in theta.items()}


def trainable(model: nn.Module) -> Parameters:
    return {name: value for name, value in model.named_parameters() if value.requires_grad}


def norm(vector: Parameters) -> Tensor:
    return torch.nn.utils.get_total_norm([value.detach() for value in vector.values()])


@dataclass(frozen=True)
class BatchLoss:
    """The sum of `function(theta, piece)` over the pieces, and over all processes if `across_processes`.

    Every evaluation draws the same dropout masks from `seed`, so this is a true function of the parameters.
    """

    function: Callable[[Parameters, Any], Tensor]
    pieces: Sequence[Any]
    seed: int = 0
    across_processes: bool = False
    _first: list[tuple[Parameters, Parameters]] = field(default_factory=list, init=False, repr=False, compare=False)
    """The first parameters at which the gradient was found, with that gradient."""
    passes: list[int] = field(default_factory=list, init=False, repr=False, compare=False)
    """What each evaluation so far cost for one example, in forward passes. A backward pass counts as two."""

    def value(self, theta: Parameters) -> Tensor:
        self.passes.append(1)
        with self._same_masks(theta), torch.no_grad():
            losses = ({LOSS: self.function(theta, piece)} for piece in self.pieces)
            total = self._sum(losses, like={LOSS: _scalar_like(theta)})
        return total[LOSS]

    def value_and_gradient(self, theta: Parameters) -> tuple[Tensor, Parameters]:
        self.passes.append(3)
        given, theta = theta, _leaves(theta)
        with self._same_masks(theta):
            losses = (self.function(theta, piece) for piece in self.pieces)
            terms = ({LOSS: loss, **_gradient(loss, theta)} for loss in losses)
            gradient = self._sum(terms, like={LOSS: _scalar_like(theta), **theta})
        value = gradient.pop(LOSS)
        self._remember(given, gradient)
        return value, gradient

    def gradient(self, theta: Parameters) -> Parameters:
        """It costs nothing at the parameters that this loss was first differentiated at."""
        for first_theta, gradient in self._first:
            if first_theta is theta:
                return gradient
        return self.value_and_gradient(theta)[1]

    def _remember(self, theta: Parameters, gradient: Parameters) -> None:
        if not self._first:
            self._first.append((theta, gradient))

    def linearise(self, theta: Parameters) -> tuple[Tensor, Parameters, HessianProduct]:
        """The value, the gradient, and a function that multiplies one vector by the Hessian."""
        given, theta = theta, _leaves(theta)

        def graphs() -> Iterator[Parameters]:
            with self._same_masks(theta), _twice_differentiable():
                for piece in self.pieces:
                    loss = self.function(theta, piece)
                    yield {LOSS: loss, **_gradient(loss, theta, create_graph=True)}

        # With one piece, keep its graph for the Hessian product. A batch is cut into several pieces to save memory,
        # so then build each graph again when it is needed.
        kept = list(graphs()) if len(self.pieces) == 1 else []
        if kept:
            self.passes.append(3)
            gradient = self._sum(iter(kept), like={LOSS: _scalar_like(theta), **theta})
            value = gradient.pop(LOSS)
            self._remember(given, gradient)
        else:
            with _twice_differentiable():  # As in `graphs`, or the dropout masks might differ.
                value, gradient = self.value_and_gradient(given)

        def hessian_product(vector: Parameters) -> Parameters:
            self.passes.append(6 if kept else 9)
            products = (_directional(graph, theta, vector) for graph in kept or graphs())
            return self._sum(products, like=theta)

        return value, gradient, hessian_product

    def _sum(self, terms: Iterator[Parameters], like: Parameters) -> Parameters:
        """Add up the terms, over all processes too. A process that has no pieces adds zeros shaped as `like`."""
        total: Parameters = {}
        for term in terms:
            total = add(total, term) if total else {name: value.detach() for name, value in term.items()}
        if not total:
            total = {name: torch.zeros_like(value) for name, value in like.items()}
        if not self.across_processes:
            return total
        flat = torch.cat([value.flatten() for value in total.values()])
        distributed.all_reduce(flat)
        parts = flat.split([value.numel() for value in total.values()])
        return {name: part.view_as(value) for (name, value), part in zip(total.items(), parts, strict=True)}

    @contextmanager
    def _same_masks(self, theta: Parameters) -> Iterator[None]:
        device = _scalar_like(theta).device
        gpus = [] if device.type == "cpu" else [device]
        with torch.random.fork_rng(gpus, device_type=device.type):
            torch.manual_seed(self.seed)
            yield


def _scalar_like(theta: Parameters) -> Tensor:
    return next(iter(theta.values())).new_zeros(())


def _leaves(theta: Parameters) -> Parameters:
    """The same values, as the start of a new autograd graph."""
    return {name: value.detach().requires_grad_() for name, value in theta.items()}


def _gradient(loss: Tensor, theta: Parameters, create_graph: bool = False) -> Parameters:
    values = torch.autograd.grad(loss, list(theta.values()), create_graph=create_graph, materialize_grads=True)
    return _dense(theta, values)


def _directional(gradient: Parameters, theta: Parameters, vector: Parameters) -> Parameters:
    """The derivative of `gradient . vector`. Parts of the gradient that are constant add nothing to it."""
    names = [name for name in theta if gradient[name].requires_grad]
    values = torch.autograd.grad(
        [gradient[name] for name in names],
        list(theta.values()),
        [vector[name] for name in names],
        materialize_grads=True,
    )
    return _dense(theta, values)


def _dense(theta: Parameters, values: Sequence[Tensor]) -> Parameters:
    """An embedding may give a sparse gradient."""
    return {name: value.to_dense() if value.is_sparse else value for name, value in zip(theta, values, strict=True)}


@contextmanager
def _twice_differentiable() -> Iterator[None]:
    """Turn off the fused attention and RNN kernels that a user's own model may call. They have no second derivative."""
    with sdpa_kernel(SDPBackend.MATH), torch.backends.cudnn.flags(enabled=False):
        yield
