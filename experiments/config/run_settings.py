"""A run's config as checked objects. Whatever cannot work is refused here, before training starts."""

from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from torch import nn

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.datamodules.batching.noise import Noise, uses_kernel
from metacomp.datamodules.batching.sampler import Sampler
from metacomp.datamodules.batching.settings import Batching
from metacomp.datamodules.datasets.set_names import may_select_on
from metacomp.datamodules.example import Corpus
from metacomp.datamodules.neighbours import check_readable
from metacomp.experiments.config.building import build, construct, target_class
from metacomp.experiments.config.data_settings import DataSettings
from metacomp.experiments.config.keys import LEFT_UNSET, LOOSE_MODEL_KEYS, Config, deciding_metric
from metacomp.experiments.config.metrics import build_metrics
from metacomp.experiments.config.sections import EvaluationSettings, LoggerSettings, TrainerSettings
from metacomp.experiments.scoring.base import Metric, PredictedSet
from metacomp.lightning_modules.losses import SequenceLoss
from metacomp.lightning_modules.models.example_model import ExampleModel
from metacomp.lightning_modules.objectives import Objective
from metacomp.lightning_modules.optimisation import Adam
from metacomp.lightning_modules.predictor import Predictor, Search

FOR_NETWORKS_ONLY = [
    *("objective", "kernel", "noise", "sampler", "optimizer", "trainer", "batch", "loss"),
    *("evaluation.monitor", "evaluation.every_steps", "evaluation.every_epochs"),
    *("evaluation.checkpoint", "evaluation.average"),
]
TRIAL_EXAMPLES = 3


class RunSettings(DataSettings):
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    output_dir: Path | None
    accept_changed_code: bool = False
    model: dict[str, Any]
    parser: dict[str, Any]
    objective: Objective
    noise: Noise
    sampler: Sampler
    optimizer: Adam
    trainer: TrainerSettings
    batch: Batching
    loss: SequenceLoss
    search: Search
    evaluation: EvaluationSettings
    metric: dict[str, Metric]
    logger: LoggerSettings
    choices: dict[str, Any]
    study: dict[str, Any] | None = None

    @classmethod
    def of(cls, config: Config) -> "RunSettings":
        built_apart = "model", "parser", "trainer", "metric", "unused", LOOSE_MODEL_KEYS, LEFT_UNSET
        sections = {key: value for key, value in config.items() if key not in built_apart}
        values = build(sections, "", Settings)
        values["metric"] = build_metrics(config["metric"])
        values |= {key: config.get(key) for key in ("model", "parser", "trainer")}  # Their parts are built later.
        settings = construct(cls, values, "")
        if settings.logger.name == "tensorboard" and not find_spec("tensorboard"):
            raise MetacompError("logger=tensorboard needs TensorBoard. Install it: pip install tensorboard")
        if settings.is_network:
            settings._check_training()
        else:
            settings._check_predictor()
        return settings

    @cached_property
    def model_class(self) -> Any:
        return target_class(self.model, "model", (nn.Module, Predictor))

    @property
    def is_network(self) -> bool:
        """Whether the model is trained by gradient steps. If not, it is a `Predictor` that fits itself."""
        return not issubclass(self.model_class, Predictor)

    @property
    def reads_text(self) -> bool:
        return issubclass(self.model_class, ExampleModel)

    @property
    def unused(self) -> list[str]:
        """The sections that make no difference to this run."""
        if not self.is_network:
            reads_kernel = "similarity" in self.model and self.model.get("shots") != 0
            return [section for section in FOR_NETWORKS_ONLY if not (reads_kernel and section == "kernel")]
        return [] if uses_kernel(self.objective.paired, self.noise) else ["kernel"]

    @property
    def deciding_metric(self) -> Metric:
        return self.metric[deciding_metric({"evaluation": dict(self.evaluation)})]

    @property
    def selecting_set(self) -> str | None:
        """The set whose score may shape the weights, through the checkpoint, the learning rate or the stop."""
        is_watched = self._needs_dev_score or self.trainer.callbacks
        return self.evaluation.monitor if is_watched and self.is_network else None

    @property
    def has_patience(self) -> bool:
        """Whether a dev score that stops improving ends the training, or lowers its learning rate."""
        return self.trainer.patience is not None or self.optimizer.schedule == "plateau"

    @property
    def needs_float32(self) -> bool:
        return getattr(self.objective, "gradient", None) == "finite_difference"

    @property
    def _needs_dev_score(self) -> bool:
        return self.evaluation.checkpoint == "best" or self.has_patience

    @property
    def scoring_keys(self) -> list[str]:
        """The settings that can change without changing the weights.

        So can the metrics after the first, always. A change to the selecting set shows in its checksum.
        """
        # The dev score uses none of these.
        keys = ["evaluation.sets", "search.beam", "search.length_penalty", "search.constraint", "parser"]
        dataset_keys = [f"dataset.{field}" for field in self.dataset.scoring_fields]
        if self.selecting_set is None:
            return [*keys, *dataset_keys, "search", "metric", "evaluation.metrics"]
        if self.deciding_metric.needs_database:
            dataset_keys = [key for key in dataset_keys if key != "dataset.database"]
        return keys + dataset_keys

    def _check_training(self) -> None:
        if "kernel" not in self.unused:
            check_readable(self.kernel.similarity, self.dataset.learned_trees)
        if self.reads_text:
            self._check_nothing_acts_on_tokens()
        monitor = self.evaluation.monitor
        if monitor is not None and not may_select_on(monitor):
            raise MetacompError(
                f"evaluation.monitor={monitor} would choose a checkpoint on test data. Use dev, a set named *_dev, "
                "or null."
            )
        if monitor is None and self._needs_dev_score:
            raise MetacompError(
                "The best checkpoint, the plateau schedule and trainer.patience need a dev score. "
                "Set evaluation.monitor, or do without them, as with evaluation.checkpoint=last."
            )
        if self.trainer.precision != "float32" and self.needs_float32:
            raise MetacompError(
                f"Finite differences are lost in {self.trainer.precision}'s rounding. Set trainer.precision=float32."
            )

    def _check_nothing_acts_on_tokens(self) -> None:
        cause = f"acts on single tokens, and model={self.choices['model']} scores whole targets"
        if type(self.noise) is not Noise:
            raise MetacompError(f"noise={self.choices['noise']} {cause}. Set noise=none. An augmenter would work.")
        if self.loss.label_smoothing:
            raise MetacompError(f"loss.label_smoothing {cause}. Set it to 0.")

    def _check_predictor(self) -> None:
        if self.search.constraint:
            raise MetacompError(
                f"search.constraint needs a network, and model={self.choices['model']} is none. Leave it out."
            )
        for name, metric in self.metric.items():
            if metric.needs_losses and self.model_class.losses is Predictor.losses:
                raise MetacompError(f"{self.model_class.__name__} gives no losses. Drop the metric {name}.")

    def check_corpus(self, corpus: Corpus) -> None:
        named = {"evaluation.sets": self.evaluation.sets or []}
        if self.evaluation.monitor:
            named["evaluation.monitor"] = [self.evaluation.monitor]
        for key, names in named.items():
            for name in names:
                if name not in corpus.evaluation:
                    raise MetacompError(
                        f"{key}: {self.dataset.name} has no set '{name}'. {suggestion(name, corpus.evaluation)}"
                    )

    def check_metrics(self, corpus: Corpus) -> None:
        """Try each metric on a few right answers, so that a fault in it shows before training, not after."""
        examples = corpus.evaluation["dev"][:TRIAL_EXAMPLES]
        trial = PredictedSet(examples, [" ".join(example.target) for example in examples], corpus.database)
        for metric in self.metric.values():
            metric.check(corpus)
            if not metric.needs_losses:
                metric.measure(trial)
