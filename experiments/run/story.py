"""One run from top to bottom: check, prepare, fit, score. A stage whose work is in the folder is passed over."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from metacomp.experiments.config.keys import deciding_metric
from metacomp.experiments.run import display
from metacomp.experiments.run.check import check_code, check_folder
from metacomp.experiments.run.failures import recording_failure
from metacomp.experiments.run.fit_predictor import fit_predictor
from metacomp.experiments.run.loggers import Tracker, sparing_the_run, tracking
from metacomp.experiments.run.models import assemble, load_network, load_predictor
from metacomp.experiments.run.origin import begin_record, updated_record
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import Prepared, PreparedNetwork, PreparedPredictor, prepare
from metacomp.experiments.run.reuse import gather_stored_work, needs_model, needs_training, predictions_that_hold
from metacomp.experiments.run.score import score, write_result
from metacomp.experiments.run.worker import Worker
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.store.folder import locked
from metacomp.experiments.store.records import Training
from metacomp.lightning_modules.predictor import Predictor

log = logging.getLogger(__name__)


def carry_out(run: Run, worker: Worker) -> None:
    """The caller has passed it through `check_runs`, with the other runs of its sweep."""
    if worker.job is None and not run.folder.training():  # A sweep shows its data once for all its runs.
        display.data_summary(run.data.summary)
    prepared = prepare(run) if needs_training(run) else None  # It writes nothing, so a fault leaves no folder.

    # A job waits for the lock, as a worker may have outlived a launcher that was killed.
    with locked(run.folder.path, wait=worker.job is not None):
        check_folder(run)  # Again: another command may have used it since.
        check_code(run)
        gather_stored_work(run)
        if run.result():
            log.info("%s is complete already.", run.folder.path)
            return
        with recording_failure(run.folder, run.config):
            if prepared and not run.folder.training():
                _fit_and_score(run, prepared, worker)
            else:
                _score_again(run, worker)


def assist(run: Run, worker: Worker) -> None:
    """Any process of the run but the first takes a share of the training and the decoding, and writes nothing."""
    logging.getLogger("metacomp").setLevel(logging.ERROR)
    model, _ = _fit(run, prepare(run), worker, Tracker(run.folder))
    with TemporaryDirectory() as parser_folder:
        score(run, assemble(run, model, Path(parser_folder)), kept={})


def _fit_and_score(run: Run, prepared: Prepared, worker: Worker) -> None:
    record = begin_record(run)
    if isinstance(prepared, PreparedNetwork):
        prepared.vocabulary.save(run.folder.vocabulary_path)
    with tracking(run, record.id) as tracker:
        model, record.training = _fit(run, prepared, worker, tracker)
        run.folder.write_record(record)
        tracker.log_scores(_score(run, model, kept={}), deciding_metric(run.config))


def _score_again(run: Run, worker: Worker) -> None:
    log.info("%s is trained already. Scoring it with the present settings.", run.folder.path)
    kept = predictions_that_hold(run)
    model = _load_model(run, worker) if needs_model(run, kept) else None
    scored = _score(run, model, kept)
    with sparing_the_run(), tracking(run, updated_record(run, model_runs=False).id) as tracker:
        tracker.log_scores(scored, deciding_metric(run.config))


def _fit(run: Run, prepared: Prepared, worker: Worker, tracker: Tracker) -> tuple[Predictor, Training]:
    if isinstance(prepared, PreparedPredictor):
        return fit_predictor(run, prepared)
    from metacomp.experiments.run.fit import fit_network  # Lightning takes seconds to import.

    return fit_network(run, prepared, worker, tracker)


def _load_model(run: Run, worker: Worker) -> Predictor:
    if not run.settings.is_network:
        return load_predictor(run.folder.predictor_path, run.settings.model)
    device = f"cuda:{worker.gpu}" if run.settings.trainer.cuda else "cpu"
    return replace(load_network(run.folder, [run.checkpoint], device), show_progress=True)


def _score(run: Run, model: Predictor | None, kept: Mapping[str, ScoredSet]) -> dict[str, ScoredSet]:
    with TemporaryDirectory() as scratch:
        parser_folder = Path(scratch)
        scored = score(run, None if model is None else assemble(run, model, parser_folder), kept)
        write_result(run, scored, None if model is None else parser_folder, model.usage() if model else {})
    return scored
