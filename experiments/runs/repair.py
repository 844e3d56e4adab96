"""Making again those files of a finished run that need no training."""

import logging
from collections.abc import Callable

from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.datamodules.targets.variable_free import WayBack
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.runs.models import load_predictor
from metacomp.experiments.runs.overlap import record_trained_on
from metacomp.experiments.runs.prepare import extended_vocabulary
from metacomp.experiments.runs.record import training_summary, updated_record
from metacomp.experiments.runs.run import Run

log = logging.getLogger(__name__)


def repair(run: Run) -> None:
    """A damaged parser or file of predictions costs the run its result, so that it is scored again."""
    folder = run.folder
    if folder.has_work:
        record_trained_on(run)
    if not folder.has_model:
        return
    if run.settings.is_network and _is_damaged(lambda: Vocabulary.load(folder.vocabulary_path)):
        log.info("Writing %s again.", folder.vocabulary_path)
        extended_vocabulary(run, run.new_examples()).save(folder.vocabulary_path)
    if run.data.way_back and _is_damaged(lambda: WayBack.load(folder.way_back_path)):
        run.data.way_back.save(folder.way_back_path)
    if training_summary(folder) is None:
        return
    sets = (folder.result() or {}).get("metrics", {})
    damaged = [name for name in sets if _is_damaged(lambda name=name: folder.scored_set(name))]
    parser = (folder.config() or {})["parser"]
    if sets and parser["_target_"] and _is_damaged(lambda: load_predictor(folder.parser_path, parser, "parser")):
        damaged.append("parser")
    if damaged or folder.record() is None:
        folder.write("run.json", updated_record(run, model_runs=False))
    if damaged:
        log.info("The predictions or the parser in %s are damaged, so they are made again.", folder.path)
        folder.remove("result.json")


def _is_damaged(read: Callable[..., object]) -> bool:
    try:
        read()
    except FromLaterRelease:
        return False
    except MetacompError:
        return True
    return False
