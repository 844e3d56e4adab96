"""Curves in `metrics.csv`, and optionally in Weights & Biases."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.composing import PATH_KEYS, Config, flatten
from metacomp.experiments.config.sections import LoggerSettings
from metacomp.experiments.runs.curves import CurveFile
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.scoring.scores import ScoredSet

MOST_ERRORS = 1_000  # For each set, in the table of wrong predictions.
FINISH_SECONDS = 120

log = logging.getLogger(__name__)


@contextmanager
def sparing_the_run() -> Iterator[None]:
    """Whatever a logger fails at, the work that it describes is in the run's folder, and must go on."""
    try:
        yield
    except Exception as error:
        log.warning("The logger failed (%s), so its record is not whole. The run's own files are.", error)


@contextmanager
def wandb_session(logger: LoggerSettings, folder: Path, run_id: str, **details: Any) -> Iterator[Any]:
    """A wandb run, or None. It is always finished, or the next job of a sweep would log into it."""
    if logger.name != "wandb":
        yield None
        return
    import wandb

    try:
        run = wandb.init(
            project=logger.project,
            entity=logger.entity,
            mode=logger.mode,
            dir=folder.resolve(),
            id=run_id + logger.id_suffix,
            resume="allow",
            reinit="create_new",
            settings=wandb.Settings(console="off", quiet=True, finish_timeout=FINISH_SECONDS),
            **details,
        )
    except wandb.Error as error:
        raise MetacompError(
            f"wandb did not start: {error} Run `wandb login`, or set logger.mode=offline. "
            "If the run was deleted on the server, give it a new id with logger.id_suffix=b."
        ) from error
    status = 1
    try:
        yield run
        status = 0
    finally:
        with sparing_the_run():
            run.finish(status)


def job_details(config: Config, folder: Path) -> dict[str, Any]:
    study = config.get("study")
    details = {"config": {key: value for key, value in config.items() if key not in PATH_KEYS}, "name": folder.name}
    if not study:
        return details | {"job_type": "train"}
    name = f"{study['method']} {study['phase']} seed {config['seed']}"
    return details | {"name": name, "group": study["name"], "job_type": study["phase"], "tags": [study["phase"]]}


def log_results(run: Any, scored: Mapping[str, ScoredSet], metric: str) -> None:
    if run is None:
        return
    import wandb

    final = flatten({"final": {name: each.scores for name, each in scored.items()}})
    run.summary.update({key.replace(".", "/"): value for key, value in final.items()})
    rows = []
    for name, each in scored.items():
        wrong = [[name, *example.texts(), guess] for example, guess, right in each.judged(metric) if not right]
        rows += wrong[:MOST_ERRORS]
    run.log({"wrong_predictions": wandb.Table(["set", "source", "target", "case", "prediction"], rows)})


def log_report(run: Any, tables: Mapping[str, list[list[str]]], pictures: Mapping[str, Path]) -> None:
    import wandb

    logged: dict[str, Any] = {
        f"tables/{name}": wandb.Table(list(header), rows) for name, (header, *rows) in tables.items()
    }
    run.log(logged | {f"figures/{name}": wandb.Image(str(path)) for name, path in pictures.items()})


class CurveLogger(Logger):
    def __init__(self, folder: RunFolder, wandb_run: Any = None) -> None:
        self.file, self.wandb_run = CurveFile(folder), wandb_run
        if wandb_run is not None:
            wandb_run.define_metric("*", step_metric="step")

    @property
    def name(self) -> str:
        return "curves"

    @property
    def version(self) -> int:
        return 0

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """They are in `config.yaml`."""

    @rank_zero_only
    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        assert step is not None
        self.file.add(step, metrics)
        wandb_run, self.wandb_run = self.wandb_run, None  # After a failure, it is left alone.
        if wandb_run is not None:
            with sparing_the_run():
                wandb_run.log({**metrics, "step": step})
                self.wandb_run = wandb_run
