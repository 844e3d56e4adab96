"""The sections of a run's config that need no PyTorch, and so are quick to check."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from metacomp.core.settings import Settings
from metacomp.datamodules.batching.settings import Batching
from metacomp.experiments.config.building import construct
from metacomp.experiments.config.keys import Config, without
from metacomp.lightning_modules.predictor import Search


def usable_gpus() -> int:
    """PyTorch also counts the GPUs whose driver is too old for it."""
    import torch  # Not above, so that a typo in these settings is refused at once.

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


class TrainerSettings(Settings):
    max_steps: NonNegativeInt | None
    max_epochs: PositiveFloat | None
    log_every: PositiveInt
    save_every: PositiveInt
    max_examples: PositiveInt | None = None
    max_passes: PositiveInt | None = None
    patience: PositiveInt | None = None
    start_from: Path | None = None
    accelerator: Literal["auto", "cpu", "cuda"] = "auto"
    devices: PositiveInt | Literal["all"] = 1
    """Processes on each node, one to a GPU."""
    num_nodes: PositiveInt = 1
    precision: Literal["float32", "tf32", "bfloat16"] = "float32"
    threads: PositiveInt | None = None
    """For each process. None: its share of the cores."""
    deterministic: bool = True
    jobs_per_gpu: PositiveInt = 1
    callbacks: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Lightning's or the user's, each with its `_target_`. They are built when training starts."""

    @property
    def cuda(self) -> bool:
        return self.accelerator == "cuda" or (self.accelerator == "auto" and usable_gpus() > 0)

    @property
    def local_processes(self) -> int:
        return self.devices if self.devices != "all" else max(1, usable_gpus() * self.cuda)

    @property
    def processes(self) -> int:
        return self.local_processes * self.num_nodes


class EvaluationSettings(Settings):
    sets: list[str] | None
    metrics: list[str]
    monitor: str | None
    every_steps: PositiveInt | None
    every_epochs: PositiveFloat | None
    checkpoint: Literal["best", "last", "average"]
    average: PositiveInt


class LoggerSettings(Settings):
    name: Literal["csv", "wandb", "tensorboard"] = "csv"
    project: str = "metacomp"
    entity: str | None = None
    mode: Literal["online", "offline"] | None = None
    """None: as `WANDB_MODE` or `wandb offline` say, and otherwise online."""
    id_suffix: Annotated[str, Field(pattern=r"^\w{0,20}$")] = ""
    """Added to each run's id. The server never takes the id of a deleted run again."""


def check_plain_sections(config: Config) -> None:
    kinds: dict[str, type[Settings]] = {
        "trainer": TrainerSettings,
        "batch": Batching,
        "search": Search,
        "evaluation": EvaluationSettings,
        "logger": LoggerSettings,
    }
    for name, kind in kinds.items():
        if isinstance(config[name], dict):
            construct(kind, without(config[name], ["constraint"]), name)  # That part is built later.
