"""Finding all that a run trains on: train, an augmenter's examples, and the training of a run that it starts from."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from metacomp.core.errors import FromLaterRelease, MetacompError
from metacomp.datamodules.augment.base import members
from metacomp.experiments.config.composing import PATH_KEYS
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.runs.run import Run
from metacomp.experiments.runs.trained_on import TrainedOn, hashes_of
from metacomp.experiments.runs.warm_start import donor_of


def record_trained_on(run: Run) -> TrainedOn:
    """What the run's folder says. That is written first if it is missing or damaged."""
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
        paths = {key: run.config[key] for key in PATH_KEYS}
        donor = Run((folder.config() or {}) | paths)
        if folder not in passed and donor.data.checksums["train"] == (folder.result() or {})["data"]["train"]:
            return _find(donor, [*passed, folder])
    return None
