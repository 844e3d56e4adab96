"""One run, from a config to a finished run folder."""

import logging
import math
import platform
import secrets
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import torch
from pytorch_lightning import Trainer

from metacomp.core.progress import progress
from metacomp.datamodules.batching.datamodule import PairedDataModule
from metacomp.datamodules.example import Example, check_length
from metacomp.experiments.config.composing import Config
from metacomp.experiments.config.run_settings import RunSettings, build_model
from metacomp.experiments.runs.checkpointer import Checkpointer
from metacomp.experiments.runs.devices import is_leader
from metacomp.experiments.runs.folder import RunFolder, used_choices
from metacomp.experiments.runs.tracking import CurveLogger, job_details, log_results
from metacomp.experiments.scoring.metrics import score
from metacomp.lightning_modules import checkpoints
from metacomp.lightning_modules.decoding.network import Search, predict
from metacomp.lightning_modules.learner import Learner

DEFAULT_STEPS = 1_000
LIBRARIES = ("metacomp", "pytorch-lightning", "hydra-core", "numpy", "rapidfuzz", "sacrebleu")

log = logging.getLogger(__name__)


class Training:
    """Everything that a run needs, built but not yet started."""

    def __init__(self, config: Config) -> None:
        self.config, self.plan = config, RunSettings.of(config)
        plan = self.plan
        self.corpus = plan.dataset.load(plan.store)
        plan.check_corpus(self.corpus)
        self.vocabulary = plan.vocabulary(self.corpus)
        model = build_model(plan.model, self.vocabulary, plan.seed)
        bfloat16 = plan.trainer.precision == "bfloat16"
        self.learner = Learner(model, plan.objective, plan.optimizer, plan.loss, seed=plan.seed, bfloat16=bfloat16)

    @cached_property
    def data(self) -> PairedDataModule:
        plan = self.plan
        return PairedDataModule(
            self.corpus.train,
            self.vocabulary,
            plan.kernel,
            seed=plan.seed,
            batching=plan.batch,
            noise=plan.noise,
            paired=plan.objective.paired,
            augmented=plan.augmented(self.corpus),
            augmented_share=plan.augment.share,
            trees=plan.dataset.trees,
            cache_dir=plan.store.cache_dir,
            threads=plan.trainer.threads,  # By default all cores: the jobs that share the cache wait for it.
        )

    @cached_property
    def steps(self) -> int:
        return self._sooner(self.plan.trainer.max_steps, self.plan.trainer.max_epochs) or DEFAULT_STEPS

    @cached_property
    def search(self) -> Search:
        if self.plan.search.length_base is not None:
            return self.plan.search
        longest = self.data.pool.targets.lengths[: self.data.originals].max() - 1
        return self.plan.search.model_copy(update={"length_base": int(longest)})

    def _sooner(self, steps: int | None, epochs: float | None) -> int | None:
        return min(filter(None, [steps, epochs and self.data.steps_in(epochs)]), default=None)  # type: ignore[type-var,return-value]

    def run(self, folder: RunFolder, gpu: int | None = None, title: str = "Training") -> None:
        """Train, or go on training, and score. Every process of the run calls this; the leader writes."""
        if not is_leader():
            self._fit(folder, gpu, title, None)
            self._score()
            return
        record = self._begin(folder)
        with self.plan.logger.start(folder.path, record["id"], **job_details(self.config, folder.path)) as wandb_run:
            facts = self._fit(folder, gpu, title, wandb_run)
            predicted, metrics = self._score()
            for name, predictions in predicted.items():
                folder.write_predictions(name, self.corpus.evaluation[name], predictions)
            if wandb_run is not None:
                log_results(wandb_run, metrics, {name: folder.predictions(name) for name in predicted})
        result = {
            "seed": self.plan.seed,
            "metrics": metrics,
            **facts,
            "case_groups": record["case_groups"],
            "data": record["data"],
            "versions": _versions(),
        }
        folder.write("result.json", result)

    def _begin(self, folder: RunFolder) -> dict[str, Any]:
        record = {
            "id": (folder.record() or {}).get("id") or secrets.token_hex(6),
            "data": self.corpus.checksums(),
            "case_groups": dict(self.corpus.case_groups),
            "search": self.search.model_dump(),
        }
        folder.write_config(self.config)
        folder.write("run.json", record)
        self.vocabulary.save(folder.vocabulary_path)
        (folder.path / "failure.json").unlink(missing_ok=True)
        return record

    def check(self) -> None:
        """Prepare the data. Any fault in it shows here, before anything is written."""
        used = used_choices(self.config)
        method = " ".join(
            f"{g}={used[g]}" for g in ("model", "objective", "kernel", "noise") if used.get(g, "none") != "none"
        )
        log.info("%s: %s steps, with %s.", method, f"{self.steps:,}", self.data.describe())
        evaluation = self.plan.evaluation
        for name, examples in self.corpus.evaluation.items():
            over = 0
            for example in examples:
                check_length(source := self.vocabulary.encode_source(example.source), f"{example.origin}: the source")
                over += len(self.vocabulary.encode_target(example.target)) - 1 > self.search.limit(len(source))
            if over and (evaluation.sets is None or name in [*evaluation.sets, evaluation.monitor]):
                log.warning(
                    "%d target(s) of %s are longer than a prediction may be. See search.length_ratio.", over, name
                )

    def _fit(self, folder: RunFolder, gpu: int | None, title: str, wandb_run: Any) -> dict[str, Any]:
        """Leave the learner with the chosen weights, and return the facts of the training."""
        plan, learner, evaluation = self.plan, self.learner, self.plan.evaluation
        every = self._sooner(evaluation.every_steps, evaluation.every_epochs) or max(50, math.ceil(self.steps / 10))
        about = {
            "model": plan.model | getattr(learner.model, "rebuild_with", {}),
            "vocabulary": self.vocabulary.fingerprint(),
        }
        checkpointer = Checkpointer(plan, folder, every, self._dev_score, about)
        last = folder.checkpoint("last")
        done = checkpoints.load(last)["global_step"] if last.exists() else 0
        if done:
            log.info("Going on from step %d of %d.", done, self.steps)
        hardware = plan.trainer.lightning(gpu)
        hardware["plugins"].append(checkpoints.AtomicCheckpoints())
        with _quiet_lightning(), progress(title, self.steps, done, show=is_leader()) as checkpointer.advance:
            trainer = Trainer(
                **hardware,
                max_steps=self.steps,
                log_every_n_steps=plan.trainer.log_every,
                logger=CurveLogger(folder, wandb_run),
                callbacks=[checkpointer],
                default_root_dir=folder.path,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            )
            trainer.fit(learner, datamodule=self.data, ckpt_path=last if done else None, weights_only=True)

        chosen = evaluation.checkpoint
        if chosen == "average" and trainer.is_global_zero:
            kept = [folder.checkpoint(name) for name in checkpointer.state["kept"]]
            checkpoints.save(checkpoints.average(kept), folder.checkpoint(chosen))
        trainer.strategy.barrier()
        learner.load_state_dict(checkpoints.load(folder.checkpoint(chosen))["state_dict"])
        learner.to(trainer.strategy.root_device)
        return {
            "steps": self.steps,
            "checkpoint": {"name": chosen, "step": checkpointer.state["best_step"] or self.steps},
            "parameters": sum(parameter.numel() for parameter in learner.parameters()),
            "training_seconds": round(checkpointer.state["seconds"], 1),
            "hardware": plan.trainer.describe(),
        }

    def _predict(self, examples: Sequence[Example], search: Search, show: bool = False) -> list[str]:
        sources, together = [example.source for example in examples], self.plan.trainer.processes > 1
        return [best[0].text for best in predict(self.learner.model, self.vocabulary, sources, search, show, together)]

    def _dev_score(self) -> float:
        """Greedy, whatever the final beam."""
        examples, metric = self.corpus.evaluation[str(self.plan.evaluation.monitor)], self.plan.evaluation.metrics[0]
        predictions = self._predict(examples, self.search.model_copy(update={"beam": 1}))
        return float(score(examples, predictions, [metric], database=self.corpus.database)[metric])

    def _score(self) -> tuple[dict[str, list[str]], Config]:
        corpus, evaluation = self.corpus, self.plan.evaluation
        sets = {
            name: corpus.evaluation[name]
            for name in (corpus.evaluation if evaluation.sets is None else evaluation.sets)
        }
        stream = iter(self._predict([e for examples in sets.values() for e in examples], self.search, is_leader()))
        predicted = {name: [next(stream) for _ in examples] for name, examples in sets.items()}
        return predicted, {
            name: score(sets[name], predicted[name], evaluation.metrics, corpus.case_groups, corpus.database)
            for name in sets
        }


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Hide Lightning's advice, and turn its exits into ours: it leaves with status 0 on SIGTERM."""
    for name in "pytorch_lightning", "lightning_fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except SystemExit as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):
                raise stop.__context__ from None
            log.info("Stopped. The same command goes on from here.")
            raise SystemExit(143) from None


def _versions() -> dict[str, str]:
    def installed(name: str) -> str:
        try:
            return version(name)
        except PackageNotFoundError:
            return "not installed"

    return {"python": platform.python_version(), "torch": str(torch.__version__)} | {n: installed(n) for n in LIBRARIES}
