"""What happens between steps: progress, early stopping, checkpoints, and counting the cost."""

import math
import time
from collections import Counter
from typing import Any

from pydantic import BaseModel
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint

from metacomp.core.errors import BadSettings
from metacomp.core.progress import Advance
from metacomp.experiments.config.keys import deciding_metric
from metacomp.experiments.run.budget import sooner
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import PreparedNetwork
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.learner import Learner
from metacomp.lightning_modules.validation import ValidatingLearner


def _merit_of_guessing(run: Run) -> float:
    """That of always giving the monitored set's commonest target. A model that does no better has learned nothing."""
    settings, corpus, metric = run.settings, run.data.corpus, run.settings.deciding_metric
    if not settings.has_patience or metric.needs_losses:
        return -math.inf
    examples = corpus.evaluation[str(settings.evaluation.monitor)]
    [(guess, _)] = Counter(example.texts()[1] for example in examples).most_common(1)
    return metric.info().merit(metric.measure(PredictedSet(examples, [guess] * len(examples), corpus.database)).score)


class TrainingState(BaseModel):
    """What `last.ckpt` keeps of a run so far. A count is None if the run began before that was counted."""

    seconds: float = 0.0
    best_step: int | None = None
    kept: list[str] = []
    """The checkpoints to average."""
    stopped: bool = False
    tokens: int | None = None
    step_seconds: float | None = None
    passes: int | None = None


class Checkpointer(Checkpoint):
    """`last.ckpt` is written after all else that a step does, so a run resumed from it skips and repeats nothing.

    Lightning calls a `Checkpoint` after the other callbacks, so their state is up to date by then.
    """

    def __init__(self, run: Run, prepared: PreparedNetwork) -> None:
        self.settings, self.folder = run.settings, run.folder
        evaluation, ten_times_a_run = run.settings.evaluation, max(50, math.ceil(prepared.steps / 10))
        self.every = sooner(evaluation.every_steps, evaluation.every_epochs, prepared.data) or ten_times_a_run
        self.model_description = {  # In each checkpoint, so that the model can be built again from it.
            "model": run.settings.model | getattr(prepared.learner.model, "rebuild_with", {}),
            "vocabulary": prepared.vocabulary.fingerprint(),
        }
        self.metric_name, self.metric = deciding_metric(run.config), run.settings.deciding_metric.info()
        self.merit_of_guessing = _merit_of_guessing(run)
        self.advance: Advance = lambda amount=1, note=None: None
        self.state = TrainingState(tokens=0, step_seconds=0.0, passes=0)
        self.since = self.step_started = time.monotonic()
        self.dev_note = ""

    @property
    def state_key(self) -> str:
        return "Supervisor"  # Stored checkpoints keep this callback's state under that name.

    def state_dict(self) -> dict[str, Any]:
        return self.state.model_dump()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = TrainingState(**state_dict)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.step_started = time.monotonic()

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.model_description)
        for name, state in checkpoint.get("callbacks", {}).items():
            if not checkpoints.is_loadable(state):
                raise BadSettings(
                    f"The state of the callback {name} could not be loaded again, since no pickle is. "
                    "Let its state_dict give only tensors and Python's own numbers, texts, lists and dicts."
                )

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        state, step = self.state, trainer.global_step
        if state.tokens is not None and state.step_seconds is not None:
            state.tokens += batch.train.tokens + (batch.test.tokens if batch.test else 0)
            state.step_seconds += time.monotonic() - self.step_started
        if state.passes is not None:
            state.passes += outputs["passes"] * batch.train.examples
        self.advance(note=f"loss {outputs['train_loss']:.3f}{self.dev_note}")

        if step == trainer.max_steps:
            trainer.should_stop = True  # So that Lightning validates once more.
        validation_follows = step % self.every == 0 or trainer.should_stop
        is_interrupted = trainer.received_sigterm and trainer.world_size == 1
        if not validation_follows:
            self._end_step(trainer, saves=is_interrupted or step % self.settings.trainer.save_every == 0)

    def on_validation_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        """Now the weights are those that were scored. A callback that averages weights swaps them out afterwards."""
        evaluation, step = self.settings.evaluation, trainer.global_step
        if evaluation.monitor:
            self._judge_dev(trainer, pl_module)
        if evaluation.checkpoint == "average":
            self._save_weights(trainer, pl_module, f"step{step}")
            self.state.kept = [*self.state.kept, f"step{step}"][-evaluation.average :]

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        self.state.stopped = trainer.should_stop
        self._end_step(trainer, saves=True)

    def why_stopped(self, learner: Learner) -> str:
        if self._is_out_of_patience(learner):
            return f"{self.settings.trainer.patience} dev scores in a row were no better"
        return "a callback asked for that"

    def _end_step(self, trainer: Trainer, saves: bool) -> None:
        now = time.monotonic()
        self.state.seconds += now - self.since
        self.since = now
        if saves:
            trainer.save_checkpoint(self.folder.checkpoint("last"), weights_only=False)
            if trainer.is_global_zero:
                self._remove_old_steps()
        self.step_started = time.monotonic()

    def _is_out_of_patience(self, learner: Learner) -> bool:
        scores = learner.dev_scores
        return bool(scores) and len(scores) - 1 - scores.index(max(scores)) == self.settings.trainer.patience

    def _judge_dev(self, trainer: Trainer, learner: ValidatingLearner) -> None:
        evaluation, score = self.settings.evaluation, learner.last_dev_score
        self.dev_note = f"  {evaluation.monitor} {self.metric_name} {score:.3f}"
        merit = self.metric.merit(score)
        best = max([merit, *learner.dev_scores])
        is_warming_up = trainer.global_step <= self.settings.optimizer.warmup_steps
        if is_warming_up or best <= self.merit_of_guessing:
            learner.dev_scores[:] = [best]  # No patience runs yet, for stopping or for the plateau schedule.
        else:
            learner.dev_scores.append(merit)
        trainer.should_stop |= self._is_out_of_patience(learner)
        is_best = merit == best  # Of equal scores, the later wins.
        if evaluation.checkpoint == "best" and is_best:
            self.state.best_step = trainer.global_step
            self._save_weights(trainer, learner, "best")

    def _save_weights(self, trainer: Trainer, learner: Learner, name: str) -> None:
        if trainer.is_global_zero:
            self.save_weights(learner, name, trainer.global_step)

    def save_weights(self, learner: Learner, name: str, step: int) -> None:
        weights = {"state_dict": learner.state_dict(), "global_step": step}
        checkpoints.save(weights | self.model_description, self.folder.checkpoint(name))

    def _remove_old_steps(self) -> None:
        for path in self.folder.checkpoints_path.glob("step*.ckpt"):
            if path.stem not in self.state.kept:
                path.unlink()
