"""The optimiser and its learning-rate schedules."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from metacomp.core.settings import Settings

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Adam(Settings):
    """Adam with decoupled weight decay. The rate is a function of the step and of the dev scores so far."""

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
        return torch.optim.AdamW(parameters, self.lr, self.betas, weight_decay=self.weight_decay, fused=True)

    def rate(self, step: int, steps: int, scores: Sequence[float] = ()) -> float:
        """The rate for step number `step` of `steps`, counted from 0."""
        floor = min(self.min_lr, self.lr)
        if step < self.warmup_steps:
            return self.lr * (step + 1) / self.warmup_steps
        if self.schedule == "polynomial":
            left = (steps - step) / max(1, steps - self.warmup_steps)
            return floor + (self.lr - floor) * left**self.power
        if self.schedule == "inverse_sqrt":
            return max(floor, self.lr * (max(1, self.warmup_steps) / (step + 1)) ** 0.5)
        if self.schedule == "plateau":
            return max(floor, self.lr * self.plateau_factor ** self._plateaus(scores))
        return self.lr

    def _plateaus(self, scores: Sequence[float]) -> int:
        plateaus, waited, best = 0, 0, -float("inf")
        for score in scores:
            best, waited = (score, 0) if score > best else (best, waited + 1)
            if waited > self.plateau_patience:
                plateaus, waited = plateaus + 1, 0
        return plateaus
