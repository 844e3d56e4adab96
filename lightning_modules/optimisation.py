"""The optimiser and its learning-rate schedules."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from metacomp.core.settings import Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Adam(Settings):
    """Adam with decoupled weight decay. The learning rate depends only on the step and the dev scores so far."""

    lr: PositiveFloat = 1e-3
    betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    schedule: Literal["polynomial", "inverse_sqrt", "plateau", "constant"] = "polynomial"
    warmup_steps: NonNegativeInt = 0
    min_lr: NonNegativeFloat = 1e-5
    power: PositiveFloat = 0.5
    plateau_factor: Fraction = 0.5
    plateau_patience: NonNegativeInt = 10

    def build(self, parameters: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
        parameters = list(parameters)
        # The fused kernel ignores strides, so it would give the entries of a transposed parameter each other's updates.
        fused = all(parameter.is_contiguous() for parameter in parameters)
        return torch.optim.AdamW(parameters, self.lr, self.betas, weight_decay=self.weight_decay, fused=fused)

    def rate(self, step: int, steps: int, scores: Sequence[float] = ()) -> float:
        """The learning rate for step number `step` of `steps`, counted from 0."""
        floor = min(self.min_lr, self.lr)
        if step < self.warmup_steps:
            return self.lr * (step + 1) / self.warmup_steps
        if self.schedule == "polynomial":
            share_left = (steps - step) / max(1, steps - self.warmup_steps)
            return floor + (self.lr - floor) * share_left**self.power
        if self.schedule == "inverse_sqrt":
            decay = (max(1, self.warmup_steps) / (step + 1)) ** 0.5
            return max(floor, self.lr * decay)
        if self.schedule == "plateau":
            decay = self.plateau_factor ** self._plateaus(scores)
            return max(floor, self.lr * decay)
        return self.lr

    def _plateaus(self, scores: Sequence[float]) -> int:
        """How many times more than `plateau_patience` dev scores in a row failed to beat the best so far."""
        plateaus = 0
        waited = 0
        best = -float("inf")
        for score in scores:
            if score > best:
                best = score
                waited = 0
            else:
                waited += 1
            if waited > self.plateau_patience:
                plateaus += 1
                waited = 0
        return plateaus
