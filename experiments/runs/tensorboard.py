"""Curves and final scores for TensorBoard, in the run's `tensorboard` folder."""

from collections.abc import Mapping

from pytorch_lightning.loggers import TensorBoardLogger

from metacomp.experiments.config.composing import flatten
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.scoring.scores import ScoredSet


def curve_logger(folder: RunFolder, steps_done: int | None = None) -> TensorBoardLogger:
    """A resumed run repeats the steps after its checkpoint, so TensorBoard is told to forget those."""
    purge_step = None if steps_done is None else steps_done + 1
    return TensorBoardLogger(folder.path, "tensorboard", version="", default_hp_metric=False, purge_step=purge_step)


def log_scores(folder: RunFolder, scored: Mapping[str, ScoredSet], step: int) -> None:
    final = flatten({"final": {name: each.scores for name, each in scored.items()}})
    logger = curve_logger(folder)
    logger.log_metrics({key.replace(".", "/"): each for key, each in final.items() if isinstance(each, float)}, step)
    logger.experiment.close()
