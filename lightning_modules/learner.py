"""The one LightningModule: any model, trained by any objective."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, distributed, nn
from torch.func import functional_call

from metacomp.core.errors import BadSettings, MetacompError
from metacomp.datamodules.batching.batch import Batch, Examples, PairedBatch, Shard
from metacomp.datamodules.batching.order import Stream, generator
from metacomp.lightning_modules.batch_loss import BatchLoss, Parameters, norm, trainable
from metacomp.lightning_modules.inner_step import inner_step_figures
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.models.example_model import ExampleModel
from metacomp.lightning_modules.models.output import as_output
from metacomp.lightning_modules.objectives import Maml, Objective, Outcome
from metacomp.lightning_modules.optimisation import Adam
from metacomp.lightning_modules.products import fast_products

log = logging.getLogger(__name__)


class Learner(LightningModule):
    """`model(batch)` must give the log-probabilities (B, T, V) of the target, or (N, V) for its unpadded tokens.

    An `ExampleModel` gives one for each example. A model with loss terms of its own gives a `ModelOutput`.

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
        self._terms_of_pieces: dict[int, dict[str, Tensor]] = {}
        self._constant_terms: set[str] = set()
        objective.check_parameters(self.theta())

    def theta(self) -> Parameters:
        return trainable(self.model)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if isinstance(batch, PairedBatch):
            return batch.sent(device)
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def losses(self, batch: PairedBatch) -> tuple[BatchLoss, BatchLoss]:
        """The meta-train and meta-test losses, as functions of the trainable parameters."""
        rank, processes = (self.global_rank, self.trainer.world_size) if self._trainer else (0, 1)
        seeds = generator(self.seed, Stream.DROPOUT, batch.step, rank).integers(2**62, size=2).tolist()
        fixed: Parameters = {name: value for name, value in self.model.named_parameters() if not value.requires_grad}
        fixed |= dict(self.model.named_buffers())
        self._terms_of_pieces = {}

        def loss_of(shard: Shard, seed: int) -> BatchLoss:
            def function(theta: Parameters, piece: Batch | Examples) -> Tensor:
                with torch.autocast(self.device.type, torch.bfloat16, self.autocast, cache_enabled=False):
                    output = as_output(functional_call(self.model, fixed | theta, (piece,), strict=True))
                divisor = self.loss.divisor(shard)
                loss = self.loss.of_piece(output.log_probs, piece) / divisor
                if not output.loss_terms:
                    return loss
                terms = {name: term.sum() / divisor for name, term in output.loss_terms.items()}
                if shard is batch.train:
                    self._remember_terms(piece, loss, terms)
                return loss + sum(terms.values())

            return BatchLoss(function, shard.pieces, seed, across_processes=processes > 1)

        return loss_of(batch.train, seeds[0]), loss_of(batch.test or Shard([], 0, 0), seeds[1])

    def _remember_terms(self, piece: Batch | Examples, sequence_loss: Tensor, terms: Mapping[str, Tensor]) -> None:
        """An objective may evaluate a piece again, at other parameters. The first time is the one to log."""
        if "sequence" in terms:
            raise MetacompError("The model has a loss term named 'sequence', as the main loss is. Rename it.")
        for name, term in terms.items():
            if sequence_loss.requires_grad and not term.requires_grad and name not in self._constant_terms:
                self._constant_terms.add(name)
                log.warning("The loss term %s has no gradient, so it changes nothing. Do not detach it.", name)
        values = {name: term.detach() for name, term in {"sequence": sequence_loss, **terms}.items()}
        self._terms_of_pieces.setdefault(id(piece), values)

    def _logged_terms(self) -> dict[str, float]:
        """The meta-train loss term by term, over all pieces and processes. Empty if the model adds no term."""
        pieces = [_read(terms) for terms in self._terms_of_pieces.values()]
        if self.trainer.world_size > 1:
            gathered: list[Any] = [None] * self.trainer.world_size
            distributed.all_gather_object(gathered, pieces)
            pieces = [piece for of_process in gathered for piece in of_process]
        totals: dict[str, float] = defaultdict(float)
        for piece in pieces:
            for name, value in piece.items():
                totals[f"train_loss_{name}"] += value
        return totals

    def training_step(self, batch: PairedBatch) -> dict[str, Any]:
        with fast_products(self.model):
            return self._train_on(batch)

    def _train_on(self, batch: PairedBatch) -> dict[str, Any]:
        if self.objective.paired and batch.test is None:
            raise MetacompError(f"{type(self.objective).__name__} needs partners. Give the DataModule paired=True.")
        if any(isinstance(piece, Examples) != isinstance(self.model, ExampleModel) for piece in batch.train.pieces):
            raise MetacompError("Give the DataModule as_text=True if the model is an ExampleModel, and only then.")
        start = time.perf_counter()
        theta = self.theta()
        train, test = self.losses(batch)
        outcome = Outcome(*self.objective(theta, train, test))

        passes = _passes(train, test)
        step = batch.step + 1
        measured = {"train_loss": outcome.train_loss, "gradient_norm": norm(outcome.gradient)}
        if outcome.test_loss is not None:
            measured["meta_test_loss"] = outcome.test_loss
        figures = _read(measured)
        if not all(map(math.isfinite, figures.values())):
            terms = ", ".join(f"{name} is {value:.3g}" for name, value in self._logged_terms().items())
            raise BadSettings(
                f"The loss or its gradient is not finite at step {step}{f' ({terms})' if terms else ''}. "
                "Lower optimizer.lr or objective.inner_lr, or set optimizer.clip_norm."
            )
        tokens = batch.train.tokens + (batch.test.tokens if batch.test else 0)
        figures["tokens_per_second"] = tokens / (time.perf_counter() - start)
        figures["lr"] = self.optimizer.rate(batch.step, self.trainer.max_steps, self.dev_scores)
        if step % self.trainer.log_every_n_steps == 0 or step == self.trainer.max_steps:  # type: ignore[attr-defined]
            figures |= self._logged_terms()
            if isinstance(self.objective, Maml):  # These cost passes, so they are found only when they are logged.
                figures |= _read(inner_step_figures(theta, train, test, outcome))
            elif outcome.test_loss is not None:
                figures["inner_gain"] = float(test.value(theta) - outcome.test_loss)
            figures["step"] = step
            for logger in self.loggers:
                logger.log_metrics(figures, step)
        # For callbacks. Lightning's own logging comes after a step's checkpoint, so a stop could lose a row.
        self.log_dict({name: torch.tensor(figures[name]) for name in measured}, logger=False, batch_size=1)
        self._update(theta, outcome.gradient, figures["gradient_norm"], figures["lr"])
        return figures | {"passes": passes}

    def count_passes(self, batch: PairedBatch) -> int:
        """What the objective spends on a meta-train example of this batch. It trains nothing."""
        train, test = self.losses(batch)
        with torch.random.fork_rng([]):
            self.objective.model_copy(deep=True)(self.theta(), train, test)
        return _passes(train, test)

    def _update(self, theta: Parameters, gradient: Parameters, length: float, rate: float) -> None:
        optimizer, clip = self.optimizers(), self.optimizer.clip_norm
        assert not isinstance(optimizer, list)
        if clip and length > clip:
            gradient = {name: value * (clip / length) for name, value in gradient.items()}
        for name, parameter in theta.items():
            parameter.grad = gradient[name].contiguous()  # As the fused optimiser needs it.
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


def _passes(train: BatchLoss, test: BatchLoss) -> int:
    """An objective without partners may still ask for their loss, which costs nothing."""
    return sum(train.passes) + (sum(test.passes) if test.pieces else 0)


def _read(values: Mapping[str, Tensor]) -> dict[str, float]:
    """In one copy, since each copy from a GPU waits for all its work."""
    devices = {getattr(value, "device", None) for value in values.values()}
    if len(devices) != 1 or None in devices:  # A user's objective may give plain numbers, or tensors from elsewhere.
        return {name: float(value) for name, value in values.items()}
    joined = torch.stack([value.detach().reshape(()) for value in values.values()])
    return dict(zip(values, joined.tolist(), strict=True))
