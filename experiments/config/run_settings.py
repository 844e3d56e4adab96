"""A run's config as checked objects. Whatever cannot work is refused here, before training starts."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn

from metacomp.core.cache import default_cache_dir
from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.datamodules.augment.geca import Augmentation
from metacomp.datamodules.batching.datamodule import Batching
from metacomp.datamodules.batching.noise import Noise
from metacomp.datamodules.batching.pool import check_readable
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example, may_select_on
from metacomp.datamodules.targets.trees import is_tree
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.building import build, construct, target_class
from metacomp.experiments.config.composing import Config
from metacomp.experiments.runs.devices import Hardware
from metacomp.experiments.runs.tracking import Tracking
from metacomp.experiments.scoring.execution import connect
from metacomp.experiments.scoring.metrics import Metric
from metacomp.kernels.partners import Partners
from metacomp.lightning_modules.decoding.network import Search
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.objectives import Objective
from metacomp.lightning_modules.optimisation import Adam

log = logging.getLogger(__name__)


class TrainerSettings(Hardware):
    max_steps: PositiveInt | None
    max_epochs: PositiveFloat | None
    log_every: PositiveInt
    save_every: PositiveInt


class Evaluation(Settings):
    sets: list[str] | None
    metrics: Annotated[list[Metric], Field(min_length=1)]
    monitor: str | None
    every_steps: PositiveInt | None
    every_epochs: PositiveFloat | None
    checkpoint: Literal["best", "last", "average"]
    average: PositiveInt


class RunSettings(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    output_dir: Path | None
    data_dir: Path | None
    cache_dir: Path | None
    dataset: Dataset
    model: dict[str, Any]
    objective: Objective
    kernel: Partners
    noise: Noise
    augment: Augmentation
    optimizer: Adam
    trainer: TrainerSettings
    batch: Batching
    loss: SequenceLoss
    search: Search
    evaluation: Evaluation
    logger: Tracking
    choices: dict[str, Any]
    study: dict[str, Any] | None = None

    @classmethod
    def of(cls, config: Config) -> "RunSettings":
        sections = build({key: value for key, value in config.items() if key != "model"}, "", Settings)
        plan = construct(cls, sections | {"model": config.get("model")}, "")
        plan._check()
        return plan

    @property
    def store(self) -> BenchmarkStore:
        return BenchmarkStore(self.data_dir, self.cache_dir or default_cache_dir())

    @property
    def uses_kernel(self) -> bool:
        return self.objective.paired or self.noise.uses_kernel

    def _check(self) -> None:
        check_readable(self.kernel.similarity, self.dataset.trees)
        monitor = self.evaluation.monitor
        if monitor is not None and not may_select_on(monitor):
            raise MetacompError(
                f"evaluation.monitor={monitor} would choose a checkpoint on test data. Use dev, or a set named *_dev."
            )
        if monitor is None and (self.evaluation.checkpoint == "best" or self.optimizer.schedule == "plateau"):
            raise MetacompError(
                "The best checkpoint and the plateau schedule need a dev score. Set evaluation.monitor."
            )
        if self.trainer.precision != "float32" and getattr(self.objective, "gradient", None) == "finite_difference":
            raise MetacompError("Finite differences are lost in bfloat16's rounding. Set trainer.precision=float32.")

    def check_corpus(self, corpus: Corpus) -> None:
        monitored = [self.evaluation.monitor] if self.evaluation.monitor else []
        for key, names in ("evaluation.sets", self.evaluation.sets or []), ("evaluation.monitor", monitored):
            for name in names:
                if name not in corpus.evaluation:
                    raise MetacompError(
                        f"{key}: {self.dataset.name} has no set '{name}'. {suggestion(name, corpus.evaluation)}"
                    )
        if "execution" in self.evaluation.metrics:
            if corpus.database is None:
                raise MetacompError("Execution accuracy needs a database. Set dataset.database, or drop that metric.")
            connect(corpus.database).close()

    def augmented(self, corpus: Corpus) -> list[Example]:
        """The new examples to train on. For a tree kernel, only those whose targets are still trees."""
        new = self.augment.of_corpus(corpus, self.store.cache_dir)
        kernel, trees = self.kernel.similarity, self.dataset.trees
        if trees and kernel and kernel.reads == "tree" and self.uses_kernel:
            made, new = len(new), [example for example in new if is_tree(example, trees)]
            if len(new) < made:
                log.warning("%d of %d new examples are left out: their targets are not trees.", made - len(new), made)
        if not new and type(self.augment) is not Augmentation:
            raise MetacompError("GECA found no new example. Raise augment.size or augment.count, or use augment=none.")
        return new

    def vocabulary(self, corpus: Corpus) -> Vocabulary:
        """The model's own, if it is pretrained; else one learned from the original training examples."""
        if own := getattr(target_class(self.model, "model", nn.Module), "own_vocabulary", None):
            return own(self.model)
        return Vocabulary.learn(corpus.train, self.dataset.tokens, self.dataset.bpe_size)


def build_model(section: Config, vocabulary: Vocabulary, seed: int = 0) -> nn.Module:
    """The weights depend on the seed and the model alone, whatever the method."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return build(section, "model", nn.Module, vocabulary=vocabulary)
