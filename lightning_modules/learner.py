"""The one LightningModule: any model, trained by any objective."""

import math
import time
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.func import functional_call

from metacomp.core.errors import MetacompError
from metacomp.datamodules.batching.batch import Batch, PairedBatch, Shard
from metacomp.datamodules.batching.order import Stream, generator
from metacomp.lightning_modules.batch_loss import BatchLoss, Parameters, norm
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.objectives import Objective
from metacomp.lightning_modules.optimisation import Adam


class Learner(LightningModule):
    """`model(batch)` must give the log-probabilities (B, T, V) of the target, or (N, V) for its unpadded tokens.

    The objective computes the whole gradient and sums it over processes, so optimisation is manual.
    """

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        optimizer: Adam = Adam(),  # noqa: B008 (settings are immutable)
        loss: SequenceLoss = SequenceLoss(),  # noqa: B008
        *,
        seed: int = 0,
        bfloat16: bool = False,
    ) -> None:
        super().__init__()
        self.model, self.objective, self.optimizer, self.loss = model, objective, optimizer, loss
        self.seed, self.autocast = seed, bfloat16
        self.automatic_optimization = False
        self.dev_scores: list[float] = []
        """What the plateau schedule watches; higher is better."""

    def theta(self) -> Parameters:
        return {name: value for name, value in self.model.named_parameters() if value.requires_grad}

    def losses(self, batch: PairedBatch) -> tuple[BatchLoss, BatchLoss]:
        """The meta-train and meta-test losses, as functions of the trainable parameters."""
        rank, processes = (self.global_rank, self.trainer.world_size) if self._trainer else (0, 1)
        seeds = generator(self.seed, Stream.DROPOUT, batch.step, rank).integers(2**62, size=2).tolist()
        fixed: Parameters = {name: value for name, value in self.model.named_parameters() if not value.requires_grad}
        fixed |= dict(self.model.named_buffers())

        def loss_of(shard: Shard, seed: int) -> BatchLoss:
            def function(theta: Parameters, piece: Batch) -> Tensor:
                with torch.autocast(self.device.type, torch.bfloat16, self.autocast, cache_enabled=False):
                    log_probs = functional_call(self.model, fixed | theta, (piece,), strict=True)
                return self.loss(log_probs, piece.target) / self.loss.divisor(shard)

            return BatchLoss(function, shard.pieces, seed, across_processes=processes > 1)

        return loss_of(batch.train, seeds[0]), loss_of(batch.test or Shard([], 0, 0), seeds[1])

    def training_step(self, batch: PairedBatch) -> dict[str, Any]:
        if self.objective.paired and batch.test is None:
            raise MetacompError(f"{type(self.objective).__name__} needs partners. Give the DataModule paired=True.")
        start, theta, (train, test) = time.perf_counter(), self.theta(), self.losses(batch)
        gradient, train_loss, test_loss = self.objective(theta, train, test)

        figures = {"train_loss": float(train_loss), "gradient_norm": float(norm(gradient))}
        if test_loss is not None:
            figures["meta_test_loss"] = float(test_loss)
        if not all(map(math.isfinite, figures.values())):
            raise MetacompError(
                f"The loss or its gradient is not finite at step {batch.step + 1}. "
                "Lower optimizer.lr or objective.inner_lr, or set optimizer.clip_norm."
            )
        tokens = batch.train.tokens + (batch.test.tokens if batch.test else 0)
        figures["tokens_per_second"] = tokens / (time.perf_counter() - start)
        steps = self.trainer.max_steps
        figures["lr"] = self.optimizer.rate(batch.step, steps, self.dev_scores)
        if (batch.step + 1) % self.trainer.log_every_n_steps == 0 or batch.step + 1 == steps:  # type: ignore[attr-defined]
            if test_loss is not None:  # It costs a forward pass, so only when it is logged.
                figures["inner_gain"] = float(test.value(theta) - test_loss)
            figures["step"] = batch.step + 1
            for logger in self.loggers:
                logger.log_metrics(figures, batch.step + 1)
        self._update(theta, gradient, figures["gradient_norm"], figures["lr"])
        return figures

    def _update(self, theta: Parameters, gradient: Parameters, length: float, rate: float) -> None:
        optimizer, clip = self.optimizers(), self.optimizer.clip_norm
        assert not isinstance(optimizer, list)
        for name, parameter in theta.items():
            # The fused optimiser needs each gradient laid out as its parameter is.
            parameter.grad = (
                gradient[name] * (clip / length) if clip and length > clip else gradient[name]
            ).contiguous()
        for group in optimizer.optimizer.param_groups:  # type: ignore[union-attr]
            group["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.trainer.max_steps < 1:
            raise MetacompError("The stream of batches is endless. Give the Trainer max_steps.")
        if self.trainer.precision not in ("32-true", "64-true"):
            raise MetacompError("Leave the Trainer's precision alone. For mixed precision, give Learner bfloat16=True.")
        return self.optimizer.build(self.theta().values())

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["dev_scores"] = self.dev_scores

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.dev_scores = checkpoint["dev_scores"]
