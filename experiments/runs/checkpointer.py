"""What happens between steps: progress, dev scores, early stopping, checkpoints, and counting the cost."""

import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from pytorch_lightning import Callback, Trainer

from metacomp.core.progress import Advance
from metacomp.experiments.config.composing import deciding_metric
from metacomp.experiments.runs.run import Run
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.learner import Learner


def _merit_of_guessing(run: Run) -> float:
    """That of always giving the monitored set's commonest target. A model that does no better has learned nothing."""
    settings, corpus, metric = run.settings, run.data.corpus, run.settings.deciding_metric
    if not settings.has_patience or metric.needs_losses:
        return -math.inf
    examples = corpus.evaluation[str(settings.evaluation.monitor)]
    [(guess, _)] = Counter(example.texts()[1] for example in examples).most_common(1)
    return metric.info().merit(metric.measure(PredictedSet(examples, [guess] * len(examples), corpus.database)).score)


class Checkpointer(Callback):
    """`last.ckpt` is written after all else that a step does, so a run resumed from it skips and repeats nothing."""

    def __init__(self, run: Run, every: int, dev_score: Callable[[], float], model_description: dict[str, Any]) -> None:
        """`model_description` goes into each checkpoint, so that the model can be built again from it."""
        self.settings, self.folder = run.settings, run.folder
        self.every, self.dev_score, self.model_description = every, dev_score, model_description
        self.metric_name, self.metric = deciding_metric(run.config), run.settings.deciding_metric.info()
        self.merit_of_guessing = _merit_of_guessing(run)
        self.advance: Advance = lambda amount=1, note=None: None
        self.state: dict[str, Any] = {"seconds": 0.0, "best_step": None, "kept": [], "stopped": False}
        self.state |= {"tokens": 0, "step_seconds": 0.0, "passes": 0}
        self.since = self.step_started = time.monotonic()
        self.dev_note = ""

    @property
    def state_key(self) -> str:
        return "Supervisor"  # Stored checkpoints keep this callback's state under that name.

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        not_in_early_releases = {"stopped": False, "tokens": None, "step_seconds": None, "passes": None}
        self.state = not_in_early_releases | state_dict

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.step_started = time.monotonic()

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.model_description)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step, evaluation = trainer.global_step, self.settings.evaluation
        if self.state["tokens"] is not None:
            self.state["tokens"] += batch.train.tokens + (batch.test.tokens if batch.test else 0)
            self.state["step_seconds"] += time.monotonic() - self.step_started
        if self.state["passes"] is not None:
            self.state["passes"] += outputs["passes"] * batch.train.examples
        due = step % self.every == 0 or step == trainer.max_steps
        if due and evaluation.monitor:
            self._score_dev(trainer, pl_module)
        if due and evaluation.checkpoint == "average":
            self._save_weights(trainer, pl_module, f"step{step}")
            self.state["kept"] = [*self.state["kept"], f"step{step}"][-evaluation.average :]
        self.advance(note=f"loss {outputs['train_loss']:.3f}{self.dev_note}")

        now = time.monotonic()
        self.state["seconds"] += now - self.since
        self.since = now
        stopping = trainer.received_sigterm and trainer.world_size == 1
        if due or stopping or step % self.settings.trainer.save_every == 0:
            trainer.save_checkpoint(self.folder.checkpoint("last"), weights_only=False)
            if trainer.is_global_zero:
                self._remove_old_steps()
        trainer.should_stop = self.state["stopped"]
        self.step_started = time.monotonic()

    def _score_dev(self, trainer: Trainer, learner: Learner) -> None:
        evaluation, score = self.settings.evaluation, self.dev_score()
        self.dev_note = f"  {evaluation.monitor} {self.metric_name} {score:.3f}"
        for logger in trainer.loggers:
            logger.log_metrics({f"{evaluation.monitor}_{self.metric_name}": score}, trainer.global_step)
        merit = self.metric.merit(score)
        best = max([merit, *learner.dev_scores])
        is_warming_up = trainer.global_step <= self.settings.optimizer.warmup_steps
        if is_warming_up or best <= self.merit_of_guessing:
            learner.dev_scores[:] = [best]  # No patience runs yet, for stopping or for the plateau schedule.
        else:
            learner.dev_scores.append(merit)
        since_first_best = len(learner.dev_scores) - 1 - learner.dev_scores.index(best)
        self.state["stopped"] = since_first_best == self.settings.trainer.patience
        is_best = merit == best  # Of equal scores, the later wins.
        if evaluation.checkpoint == "best" and is_best:
            self.state["best_step"] = trainer.global_step
            self._save_weights(trainer, learner, "best")

    def _save_weights(self, trainer: Trainer, learner: Learner, name: str) -> None:
        if trainer.is_global_zero:
            weights = {"state_dict": learner.state_dict(), "global_step": trainer.global_step}
            checkpoints.save(weights | self.model_description, self.folder.checkpoint(name))

    def _remove_old_steps(self) -> None:
        for path in self.folder.checkpoints_path.glob("step*.ckpt"):
            if path.stem not in self.state["kept"]:
                path.unlink()
