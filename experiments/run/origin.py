"""What a run writes down of its origin: the data and the code that it began with, and all that it trained on."""

import secrets
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import torch

from metacomp.core.code import with_versions
from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.datamodules.augment.base import members
from metacomp.experiments.config.keys import PATH_KEYS
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.warm_start import donor_of, start_checksum
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.identity import is_outside
from metacomp.experiments.store.provenance import git_commit, model_code
from metacomp.experiments.store.records import Record
from metacomp.experiments.store.trained_on import TrainedOn, hashes_of


def begin_record(run: Run) -> Record:
    """Write what is known before training."""
    folder, record = run.folder, updated_record(run, model_runs=True)
    record.threads = torch.get_num_threads()
    folder.write_config(run.config)
    folder.write_record(record)
    if not folder.has_model:
        for path in folder.trained_on_path, folder.curves_path:  # Of an attempt that may have had other settings.
            path.unlink(missing_ok=True)
    load_or_find_trained_on(run)
    if run.data.form:
        run.data.form.save(folder.way_back_path)
    return record


def updated_record(run: Run, model_runs: bool) -> Record:
    """The folder's record, brought up to date. If the model runs now, its present code has a part in the result."""
    folder = run.folder
    before, result = folder.record(), folder.result()
    record = Record(
        id=before.id if before else secrets.token_hex(6),
        data=run.data.checksums,
        case_groups={group: list(cases) for group, cases in run.data.corpus.case_groups.items()},
        search=run.search.model_dump(),
        constraint_notes=run.search.constraint.notes if run.search.constraint else {},
        training=folder.training() if folder.has_work or is_outside(run.config) else None,
    )
    if not folder.has_work:
        record.git_commit, record.start_weights = git_commit(), start_checksum(run)
    elif before:
        record.git_commit, record.start_weights = before.git_commit, before.start_weights
        record.accepted_code, record.threads = before.accepted_code, before.threads
    elif result:
        record.git_commit = result.code.git_commit
    record.code = with_versions(model_code(folder) if folder.has_work else {}, run.model_code if model_runs else {})
    return record


def load_or_find_trained_on(run: Run) -> TrainedOn:
    """Read it from the run's folder. If the file is missing or damaged, find it again and write it there."""
    try:
        return TrainedOn.load(run.folder.trained_on_path)
    except FromLaterRelease:
        raise
    except MetacompError:
        trained_on = _find(run, passed=[])
        trained_on.save(run.folder.trained_on_path)
        return trained_on


def _find(run: Run, passed: Collection[RunFolder]) -> TrainedOn:
    hashes = {
        "train": hashes_of(example.source for example in run.data.corpus.train),
        "new_examples": hashes_of(run.new_sources() if members(run.settings.augment) else []),
        "start_from": hashes_of([]),
    }
    if not run.settings.is_network or run.settings.trainer.start_from is None:
        return TrainedOn(hashes)
    of_donor = _of_donor(run, passed)
    if of_donor is None:
        return TrainedOn(hashes, is_whole=False)
    return TrainedOn(hashes | {"start_from": np.concatenate(list(of_donor.hashes.values()))}, of_donor.is_whole)


def _of_donor(run: Run, passed: Collection[RunFolder]) -> TrainedOn | None:
    """A donor from an earlier release has no record. Its data is then read again, if that is still as it was."""
    with suppress(MetacompError):
        folder = donor_of(run)
        if folder.trained_on_path.is_file():
            return TrainedOn.load(folder.trained_on_path)
        config, result = folder.config(), folder.result()
        if config and result and folder not in passed:
            donor = Run(config | {key: run.config[key] for key in PATH_KEYS})
            if donor.data.checksums["train"] == result.data["train"]:
                return _find(donor, [*passed, folder])
    return None
