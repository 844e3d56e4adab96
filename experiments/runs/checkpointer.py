"""What happens between steps: progress, dev scores and checkpoints."""

import time
from collections.abc import Callable
from typing import Any

from pytorch_lightning import Callback, Trainer

from metacomp.core.progress import Advance
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.runs.folder import RunFolder
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.learner import Learner


class Checkpointer(Callback):
    """`last.ckpt` is written after all else that a step does, so a run resumed from it skips and repeats nothing."""

    def __init__(
        self, plan: RunSettings, folder: RunFolder, every: int, score: Callable[[], float], about: dict[str, Any]
    ) -> None:
        self.plan, self.folder, self.every, self.score, self.about = plan, folder, every, score, about
        self.advance: Advance = lambda amount=1, note=None: None
        self.state: dict[str, Any] = {"seconds": 0.0, "best_step": None, "kept": []}
        self.since = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = state_dict

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(self.about)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step, evaluation = trainer.global_step, self.plan.evaluation
        due = step % self.every == 0 or step == trainer.max_steps
        if due and evaluation.monitor:
            self._watch(trainer, pl_module)
        if due and evaluation.checkpoint == "average":
            self._save_weights(trainer, pl_module, f"step{step}")
            self.state["kept"] = [*self.state["kept"], f"step{step}"][-evaluation.average :]

        note = f"loss {outputs['train_loss']:.3f}"
        if pl_module.dev_scores:
            note += f"  {evaluation.monitor} {evaluation.metrics[0]} {pl_module.dev_scores[-1]:.3f}"
        self.advance(note=note)

        now = time.monotonic()
        self.state["seconds"], self.since = self.state["seconds"] + now - self.since, now
        if due or step % self.plan.trainer.save_every == 0 or (trainer.received_sigterm and trainer.world_size == 1):
            trainer.save_checkpoint(self.folder.checkpoint("last"), weights_only=False)
            if trainer.is_global_zero:
                for path in self.folder.checkpoints_path.glob("step*.ckpt"):
                    if path.stem not in self.state["kept"]:
                        path.unlink()

    def _watch(self, trainer: Trainer, learner: Learner) -> None:
        evaluation, value = self.plan.evaluation, self.score()
        learner.dev_scores.append(value)
        for logger in trainer.loggers:
            logger.log_metrics({f"{evaluation.monitor}_{evaluation.metrics[0]}": value}, trainer.global_step)
        if evaluation.checkpoint == "best" and value == max(learner.dev_scores):  # Of equal scores, the later wins.
            self.state["best_step"] = trainer.global_step
            self._save_weights(trainer, learner, "best")

    def _save_weights(self, trainer: Trainer, learner: Learner, name: str) -> None:
        if trainer.is_global_zero:
            weights = {"state_dict": learner.state_dict(), "global_step": trainer.global_step}
            checkpoints.save(weights | self.about, self.folder.checkpoint(name))
