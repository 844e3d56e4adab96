"""Training objectives: the losses of two batches in, the gradient for the optimiser out."""

from typing import ClassVar, Literal, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from metacomp.core.settings import Settings
from metacomp.lightning_modules.batch_loss import BatchLoss, HessianProduct, Parameters, add, norm


class Outcome(NamedTuple):
    gradient: Parameters
    train_loss: Tensor
    test_loss: Tensor | None = None


class Objective(Settings):
    """A subclass declares its settings as fields and defines `__call__`."""

    paired: ClassVar[bool] = True
    """Whether it takes a batch of partners. If not, `test` has no pieces."""

    def __call__(self, theta: Parameters, train: BatchLoss, test: BatchLoss) -> Outcome:
        raise NotImplementedError

    def passes(self, accumulates: bool) -> float:
        """What a meta-train example costs, with its partner, in forward passes. A backward pass counts as two."""
        return 6 if self.paired else 3


class Supervised(Objective):
    paired = False

    def __call__(self, theta: Parameters, train: BatchLoss, test: BatchLoss) -> Outcome:
        loss, gradient = train.value_and_gradient(theta)
        return Outcome(gradient, loss)


class Joint(Objective):
    """L_train(theta) + L_test(theta): the control that sees MAML's data without its inner step."""

    def __call__(self, theta: Parameters, train: BatchLoss, test: BatchLoss) -> Outcome:
        train_loss, train_gradient = train.value_and_gradient(theta)
        test_loss, test_gradient = test.value_and_gradient(theta)
        return Outcome(add(train_gradient, test_gradient), train_loss, test_loss)


class Maml(Objective):
    """L_train(theta) + L_test(theta'), where theta' = theta - inner_lr * grad L_train(theta)."""

    inner_lr: NonNegativeFloat = 1e-3
    gradient: Literal["exact", "finite_difference", "first_order"] = "exact"
    difference_step: PositiveFloat = 1e-2
    """The length of the move in parameter space, for `finite_difference`."""

    def __call__(self, theta: Parameters, train: BatchLoss, test: BatchLoss) -> Outcome:
        train_loss, inner, hessian_times = self._linearise(train, theta)
        test_loss, outer = test.value_and_gradient(add(theta, inner, -self.inner_lr))
        # The chain rule through the inner step: d theta' / d theta = I - inner_lr * H.
        return Outcome(add(add(inner, outer), hessian_times(outer), -self.inner_lr), train_loss, test_loss)

    def passes(self, accumulates: bool) -> float:
        exact = 15 if accumulates else 12  # With accumulation, the meta-train graph is built twice.
        return {"exact": exact, "finite_difference": 9, "first_order": 6}[self.gradient]

    def _linearise(self, train: BatchLoss, theta: Parameters) -> tuple[Tensor, Parameters, HessianProduct]:
        if self.gradient == "exact":
            return train.linearise(theta)
        loss, gradient = train.value_and_gradient(theta)

        def hessian_times(vector: Parameters) -> Parameters:
            if self.gradient == "first_order" or not (length := float(norm(vector))) > 0:
                return {name: torch.zeros_like(value) for name, value in vector.items()}
            step = self.difference_step / length
            _, moved = train.value_and_gradient(add(theta, vector, step))
            return {name: (moved[name] - gradient[name]) / step for name in theta}

        return loss, gradient, hessian_times
