"""Training a network with Lightning, or resuming that."""

import gc
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from metacomp.core.errors import BadSettings
from metacomp.core.progress import progress
from metacomp.experiments.config.keys import deciding_metric
from metacomp.experiments.run.advice import PrecisionAdvice
from metacomp.experiments.run.budget import spent_in
from metacomp.experiments.run.callbacks import build_callbacks
from metacomp.experiments.run.checkpointer import Checkpointer, TrainingState
from metacomp.experiments.run.curve_logger import lightning_loggers
from metacomp.experiments.run.hardware import lightning_hardware
from metacomp.experiments.run.loggers import Tracker
from metacomp.experiments.run.models import with_form
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import PreparedNetwork
from metacomp.experiments.run.worker import Worker
from metacomp.experiments.scoring.base import PredictedSet
from metacomp.experiments.scoring.scores import measure, predict_sets
from metacomp.experiments.store.curves import only_joint_warning
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.records import Cost, Hardware, ScoredCheckpoint, Training
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.decoding.network import Network
from metacomp.lightning_modules.predictor import Predictor
from metacomp.lightning_modules.products import cpu_name

STEPS_OF_A_LONG_RUN = 300

log = logging.getLogger(__name__)


def fit_network(run: Run, prepared: PreparedNetwork, worker: Worker, tracker: Tracker) -> tuple[Network, Training]:
    """Every process of the run calls this. The network has the weights that are to be scored."""
    settings, folder, learner = run.settings, run.folder, prepared.learner
    network = Network(learner.model, prepared.vocabulary, across_processes=settings.trainer.processes > 1)
    learner.score_dev = lambda: dev_score(run, with_form(network, run.data.form))
    checkpointer = Checkpointer(run, prepared)
    if prepared.steps == 0:
        if worker.is_leader:
            for name in dict.fromkeys(["last", run.checkpoint]):
                checkpointer.save_weights(learner, name, step=0)
        learner.to(f"cuda:{worker.gpu}" if settings.trainer.cuda else "cpu")
        return replace(network, show_progress=True, across_processes=False), _summary(
            run, prepared, checkpointer.state, 0
        )
    done, last_step = _resume_point(folder, checkpointer.state_key, prepared.steps)

    callbacks = build_callbacks(run)
    if worker.is_leader and (worker.job is None or worker.job.number == 0):
        callbacks.append(PrecisionAdvice(settings))
    title, time_left = (worker.job.title, worker.job.time_left) if worker.job else ("Training", None)
    with (
        _quiet_lightning(),
        _old_objects_frozen() if prepared.steps - done >= STEPS_OF_A_LONG_RUN else nullcontext(),
        progress(title, prepared.steps, done, worker.is_leader, time_left) as checkpointer.advance,
    ):
        trainer = Trainer(
            **lightning_hardware(settings.trainer, worker),
            max_steps=last_step,
            val_check_interval=checkpointer.every,
            check_val_every_n_epoch=None,
            num_sanity_val_steps=0,
            log_every_n_steps=settings.trainer.log_every,
            logger=lightning_loggers(tracker, done),
            callbacks=[*callbacks, checkpointer],
            default_root_dir=folder.path,
            enable_progress_bar=any(isinstance(each, ProgressBar) for each in callbacks),
            enable_model_summary=False,
        )
        trainer.fit(learner, prepared.data, ckpt_path=folder.checkpoint("last") if done else None, weights_only=True)

    if trainer.global_step < prepared.steps:
        log.info("Stopped early at step %d: %s.", trainer.global_step, checkpointer.why_stopped(learner))
    if worker.is_leader and (warning := only_joint_warning("this run", [folder])):
        log.warning("%s", warning)
    if worker.is_leader and settings.evaluation.checkpoint == "average":
        kept = [folder.checkpoint(name) for name in checkpointer.state.kept]
        checkpoints.save(checkpoints.average(kept), folder.checkpoint("average"))
    trainer.strategy.barrier()
    learner.load_state_dict(checkpoints.load(folder.checkpoint(run.checkpoint))["state_dict"])
    learner.to(trainer.strategy.root_device)
    return replace(network, show_progress=True), _summary(run, prepared, checkpointer.state, trainer.global_step)


def _resume_point(folder: RunFolder, state_key: str, steps: int) -> tuple[int, int]:
    """The steps that are done, and the step to end at."""
    if not folder.checkpoint("last").exists():
        return 0, steps
    saved = checkpoints.load(folder.checkpoint("last"))
    done, state = saved["global_step"], TrainingState(**saved["callbacks"][state_key])
    for name in [*state.kept, *(["best"] if state.best_step else [])]:
        checkpoints.load(folder.checkpoint(name))  # The end of training needs it, so damage is better found now.
    log.info("Resuming from step %d of %d.", done, steps)
    return done, done if state.stopped else steps


def _summary(run: Run, prepared: PreparedNetwork, state: TrainingState, steps: int) -> Training:
    settings, cuda = run.settings, run.settings.trainer.cuda
    spent = spent_in(steps, settings, prepared.data, prepared.passes_each)
    return Training(
        steps=steps,
        stopped_early=steps < prepared.steps,
        checkpoint=ScoredCheckpoint(name=settings.evaluation.checkpoint, step=state.best_step or steps),
        parameters=sum(parameter.numel() for parameter in prepared.learner.parameters()),
        trained_parameters=sum(parameter.numel() for parameter in prepared.learner.theta().values()) if steps else 0,
        training_seconds=round(state.seconds, 1),
        cost=Cost(
            examples=spent["examples"],
            passes=spent["passes"] if settings.objective.states_its_passes else state.passes,
            tokens=state.tokens,
            seconds=None if state.step_seconds is None else round(state.step_seconds, 2),
        ),
        hardware=Hardware(
            device=torch.cuda.get_device_name() if cuda else cpu_name(),
            processes=settings.trainer.processes,
            threads=torch.get_num_threads(),
        ),
    )


def dev_score(run: Run, network: Predictor) -> float:
    """The deciding metric on the monitored set. The search is greedy, whatever the final beam."""
    corpus, name, metric = run.data.corpus, str(run.settings.evaluation.monitor), run.settings.deciding_metric
    examples, predictions = corpus.evaluation[name], []
    if not metric.needs_losses:
        predictions = predict_sets(
            network, {name: examples}, run.search.model_copy(update={"beam": 1, "constraint": None})
        )[name]
    predicted = PredictedSet(examples, predictions, corpus.database, network)
    return measure(deciding_metric(run.config), metric, predicted).score


@contextmanager
def _old_objects_frozen() -> Iterator[None]:
    """Keep Python's garbage collector from searching the libraries and the data again and again."""
    gc.collect()  # Or an earlier run's model would be frozen too. Only a long run earns this back.
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide Lightning's advice, and turn its exits into ours: it leaves with status 0 on SIGTERM."""
    for name in "pytorch_lightning", "lightning_fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except MisconfigurationException as error:
            raise BadSettings(f"Lightning refused the run: {error} Check trainer.callbacks.") from error
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):
                raise stop.__context__ from None
            log.info("Stopped. Run the same command to resume.")
            raise SystemExit(143) from None
