"""Doing no work twice: what is stored and still holds is kept, and only the rest is made.

Weights hold while the training settings, data and code are the same, in the run's own folder or in a twin's.
Predictions hold while the search and the examples are the same too, and scores while the metrics are.
A damaged file never holds.
"""

import logging
import secrets
import shutil
from collections.abc import Callable, Mapping
from functools import partial

from metacomp.core.code import with_versions
from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.datamodules.vocabulary import Vocabulary
from metacomp.experiments.config.keys import is_within
from metacomp.experiments.run.check import other_training
from metacomp.experiments.run.models import load_predictor
from metacomp.experiments.run.origin import load_or_find_trained_on, updated_record
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import extended_vocabulary
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.provenance import edited_modules
from metacomp.experiments.store.records import Result

log = logging.getLogger(__name__)


def needs_training(run: Run) -> bool:
    return run.folder.training() is None and not _twin_serves(run)


def gather_stored_work(run: Run) -> None:
    """Copy a twin's training, write damaged files again, and drop a result whose predictions are damaged.

    The caller holds the folder's lock.
    """
    folder = run.folder
    folder.failure_path.unlink(missing_ok=True)
    remember_accepted_edits(run)
    if run.twin and _twin_serves(run):
        log.info("Using the weights of %s, which differs only in how it is scored.", run.twin.path)
        _copy_training(run, run.twin)
    if folder.has_work:
        load_or_find_trained_on(run)
    if not folder.has_model:
        return
    if run.settings.is_network and _is_damaged(lambda: Vocabulary.load(folder.vocabulary_path)):
        log.info("Writing %s again.", folder.vocabulary_path)
        extended_vocabulary(run, run.new_examples()).save(folder.vocabulary_path)
    if (form := run.data.form) and _is_damaged(partial(form.loaded, folder.way_back_path)):
        form.save(folder.way_back_path)
    if result := folder.result():
        is_damaged = _is_damaged(lambda: _read_predictions_and_parser(folder, result))
        if is_damaged or folder.record() is None:
            folder.write_record(updated_record(run, model_runs=False))
        if is_damaged:
            log.info("The predictions or the parser in %s are damaged, so they are made again.", folder.path)
            folder.result_path.unlink()


def predictions_that_hold(run: Run) -> dict[str, ScoredSet]:
    stored, result = run.folder.config(), run.folder.result()
    if not stored or not result or not run.has_sound_predictions(result):
        return {}
    before, _ = run.identities_of(stored)
    changed = [key for key in before | run.identity if before.get(key) != run.identity.get(key)]
    if any(is_within(key, ["search", "parser"]) for key in changed):
        return {}
    kept = {name: run.folder.scored_set(name) for name in run.scored_sets if name in result.metrics}
    return {name: each for name, each in kept.items() if list(each.examples) == list(run.scored_sets[name])}


def needs_model(run: Run, kept: Mapping[str, ScoredSet]) -> bool:
    needs_losses = any(metric.needs_losses for metric in run.settings.metric.values())
    return needs_losses or any(name not in kept for name in run.scored_sets)


def remember_accepted_edits(run: Run) -> None:
    """So that the next command need not accept them again."""
    edits = {module: run.code[module] for module in edited_modules(run.code, run.folder)}
    if edits and (record := run.folder.record()):
        record.accepted_code = with_versions(record.accepted_code, edits)
        run.folder.write_record(record)


def _twin_serves(run: Run) -> bool:
    """Whether the run has no training of its own, and its twin has all of it."""
    twin, folder = run.twin, run.folder
    if twin is None or twin == folder or folder.has_model or folder.training():
        return False
    is_trained = twin.has_model and twin.record() is not None and twin.training() is not None
    return is_trained and not other_training(run, twin) and not edited_modules(run.code, twin)


def _copy_training(run: Run, twin: RunFolder) -> None:
    """The record comes first, to say which code made the model. Its summary comes last, to mark the copy as whole."""
    folder, record = run.folder, twin.record()
    assert record is not None
    record.id, record.training = secrets.token_hex(6), None
    folder.write_config(run.config)
    folder.write_record(record)
    files = twin.vocabulary_path, twin.curves_path, twin.trained_on_path
    for source in *files, twin.predictor_path, twin.checkpoints_path:
        scratch = folder.path / f".{source.name}.copy"
        if source.is_dir():
            shutil.copytree(source, scratch, dirs_exist_ok=True)
        elif source.is_file():
            shutil.copyfile(source, scratch)
        else:
            continue
        scratch.replace(folder.path / source.name)
    record.training = twin.training()
    folder.write_record(record)


def _read_predictions_and_parser(folder: RunFolder, result: Result) -> None:
    for name in result.metrics:
        folder.scored_set(name)
    config = folder.config()
    if config and config["parser"]["_target_"]:
        load_predictor(folder.parser_path, config["parser"], "parser")


def _is_damaged(read: Callable[..., object]) -> bool:
    try:
        read()
    except FromLaterRelease:
        return False
    except MetacompError:
        return True
    return False
