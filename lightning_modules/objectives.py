"""Training objectives: the losses of two batches in, the gradient for the optimiser out."""

from collections.abc import Collection
from typing import ClassVar, Literal, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from metacomp.core.errors import MetacompError, suggestion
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
        """What a meta-train example costs, with its partner, in forward passes. A backward pass counts as two.

        Unless a subclass defines this, a run counts its evaluations, and this guess only tells the time left.
        """
        return 6 if self.paired else 3

    @property
    def states_its_passes(self) -> bool:
        """A `passes` that is inherited from above the `__call__` describes another objective."""
        nearest = next(cls for cls in type(self).__mro__ if {"passes", "__call__"} & vars(cls).keys())
        return "passes" in vars(nearest) or nearest in (Supervised, Joint)

    def check_parameters(self, names: Collection[str]) -> None:
        """Refuse, before training, a model whose trainable parameters do not fit the settings."""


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
    not_adapted: tuple[str, ...] = ()
    """Modules or parameters that the inner step leaves as they are. The outer step still trains them."""

    def __call__(self, theta: Parameters, train: BatchLoss, test: BatchLoss) -> Outcome:
        train_loss, inner, hessian_times = self._linearise(train, theta)
        test_loss, outer = test.value_and_gradient(add(theta, self._adapted_part(inner), -self.inner_lr))
        # The chain rule through the inner step: d theta' / d theta = I - inner_lr * H.
        curvature = hessian_times(self._adapted_part(outer))
        return Outcome(add(add(inner, outer), curvature, -self.inner_lr), train_loss, test_loss)

    def _adapted_part(self, vector: Parameters) -> Parameters:
        left_alone = [name for name in vector for part in self.not_adapted if _belongs(name, part)]
        return vector | {name: torch.zeros_like(vector[name]) for name in left_alone}

    def check_parameters(self, names: Collection[str]) -> None:
        for part in self.not_adapted:
            if not any(_belongs(name, part) for name in names):
                modules = {name.rpartition(".")[0] or name for name in names}
                cure = (
                    "Use model=lstm_paper, or objective=maml." if part == "decoder.cell" else suggestion(part, modules)
                )
                raise MetacompError(f"objective.not_adapted: the model has no part '{part}'. {cure}")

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


def _belongs(name: str, part: str) -> bool:
    return name == part or name.startswith(f"{part}.")
