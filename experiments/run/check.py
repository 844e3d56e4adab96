"""Finding every fault in the settings, the data, the folders and the code, before the first run starts."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from metacomp.core.code import edited_since_import
from metacomp.core.errors import MetacompError, listed
from metacomp.core.files import digest
from metacomp.experiments.config.arguments import spell
from metacomp.experiments.config.keys import LEFT_UNSET, deciding_metric
from metacomp.experiments.config.typos import check_for_typos
from metacomp.experiments.run import display
from metacomp.experiments.run.models import build_network, build_predictor, check_settings_are_read
from metacomp.experiments.run.plan import Run, share_data
from metacomp.experiments.run.warm_start import start_checksum, start_vocabulary
from metacomp.experiments.store.folder import CONTENTS, RunFolder
from metacomp.experiments.store.identity import NAMED_GROUPS, differences
from metacomp.experiments.store.provenance import edited_modules
from metacomp.experiments.store.upgrades import FIRST_KERNEL_DEFAULTS
from metacomp.lightning_modules.batch_loss import trainable

MOST_TRIED = 500

log = logging.getLogger(__name__)


def check_runs(runs: Sequence[Run]) -> None:
    share_data(runs)
    with_other_parts = _one_of_each(runs, *NAMED_GROUPS, "metric")
    for run in with_other_parts:
        if stale := edited_since_import(run.code):
            raise MetacompError(
                f"Your module {stale[0]} was edited after Python imported it. "
                "Restart Python, or reload it and then the modules that import it."
            )
    for run in with_other_parts:
        check_for_typos(run.config)
    edited = set()
    for run in runs:
        run.settings.check_corpus(run.data.corpus)
        check_folder(run)
        edited.update(check_code(run))
    for run in _one_of_each(runs, "dataset", "metric"):
        run.settings.check_metrics(run.data.corpus)
    for run in _one_of_each(runs, "dataset", "parser"):
        run.data.form  # noqa: B018 (Learning it checks that the targets can be restored.)
        if run.config["parser"]["_target_"]:
            build_predictor(run.config["parser"], "parser")
    for run in _one_of_each(runs, "dataset", "model", "evaluation", "optimizer", "trainer"):
        _check_dev_is_not_test(run)
    for run in _one_of_each([run for run in runs if run.settings.search.constraint], "dataset", "search"):
        _check_constraint_accepts_train(run)
    _tell_of_old_defaults(runs)
    if edited:
        log.warning("Keeping the training that was done before %s changed.", listed(sorted(edited)))


def _check_dev_is_not_test(run: Run) -> None:
    if not run.monitored_test_set:
        return
    cause = f"The {run.settings.selecting_set} and {run.monitored_test_set} sets are mostly the same"
    if run.settings.has_patience or run.settings.trainer.callbacks:
        raise MetacompError(
            f"{cause}, so trainer.patience, the plateau schedule or a callback would go by test data. "
            "Give a separate dev set, or leave dataset.dev out to hold one out of train."
        )
    log.warning("%s, so the last checkpoint is scored, and not the best.", cause)


def _check_constraint_accepts_train(run: Run) -> None:
    constraint, train = run.search.constraint, run.data.learned.train
    assert constraint
    constraint.brackets_for(())  # This refuses faulty ones.
    tried = train[:: 1 + len(train) // MOST_TRIED]
    rejected = [text for each in tried if not constraint.accepts(each.source, text := " ".join(each.target))]
    if not rejected:
        return
    cause = f"search.constraint rejects {len(rejected):,} of the {len(tried):,} training targets that were tried"
    cause += f", such as '{rejected[0][:80]}'."
    if len(rejected) == len(tried):
        raise MetacompError(f"{cause} Correct it. A grammar must spell out the space between two words.")
    log.warning("%s No prediction of their kind can be made.", cause)


def _tell_of_old_defaults(runs: Sequence[Run]) -> None:
    kept = {
        f"kernel.{key}={spell(FIRST_KERNEL_DEFAULTS[key]).lower()}"
        for run in runs
        for key in run.config[LEFT_UNSET]
        if run.config["kernel"][key] is FIRST_KERNEL_DEFAULTS[key] and "kernel.similarity._target_" in run.identity
    }
    if kept:
        log.info("Keeping %s, as when the training began. A new folder gets today's defaults.", " ".join(sorted(kept)))


def check_sweep(runs: Sequence[Run]) -> None:
    """Also build each model and show each dataset. A single run does both itself, when it prepares to train."""
    check_runs(runs)
    for group in _grouped(runs, "dataset", "model"):
        _check_model(group)
    for run in runs:
        if run.settings.is_network and run.settings.trainer.start_from and not run.folder.has_model:
            start_vocabulary(run)  # This finds the run to start from.
    for run in _one_of_each(runs, "dataset"):
        display.data_summary(run.data.summary)


def _check_model(runs: Sequence[Run]) -> None:
    """Build the model that these runs share, and check it against the objective of each."""
    last = runs[-1]
    if not last.settings.is_network:
        build_predictor(last.settings.model)
        return
    model = build_network(last.settings.model, last.data.vocabulary)
    check_settings_are_read(model, last.config)
    for run in runs:
        run.settings.objective.check_parameters(trainable(model))


def _grouped(runs: Sequence[Run], *sections: str) -> list[list[Run]]:
    """The runs of a group agree in these sections of their configs."""
    groups = defaultdict(list)
    for run in runs:
        groups[digest([run.config[section] for section in sections])].append(run)
    return list(groups.values())


def _one_of_each(runs: Sequence[Run], *sections: str) -> list[Run]:
    return [group[-1] for group in _grouped(runs, *sections)]


def check_folder(run: Run) -> None:
    """Refuse a folder that holds another training, or something else altogether."""
    path = run.folder.path
    if path.is_file():
        raise MetacompError(f"output_dir={path} is a file. Name a folder.")
    if run.folder.config() is None:
        if clash := [name for name in CONTENTS if (path / name).exists()]:
            raise MetacompError(f"{path} holds {clash[0]}, but is not a run folder. Choose another output_dir.")
    elif run.folder.has_work and (cause := other_training(run, run.folder)):
        raise MetacompError(f"{path} holds {cause}. Choose another output_dir, or delete this one.")


def other_training(run: Run, folder: RunFolder) -> str | None:
    """How the training in a run folder differs from this run's, if it does."""
    stored = folder.config()
    assert stored is not None
    if changes := differences(run.identities_of(stored)[1], run.training_identity):
        if run.settings.selecting_set and deciding_metric(stored) != deciding_metric(run.config):
            return f"a run whose weights were selected by {deciding_metric(stored)}, so that must stay the first metric"
        return f"a run with other settings ({'; '.join(changes[:3])})"
    record = folder.record()
    if record and record.start_weights and start_checksum(run) not in (None, record.start_weights):
        return "a run that started from other weights: those of trainer.start_from have changed"
    written = folder.result() or record
    before = written.data if written else run.data.checksums
    for name in filter(None, ["train", run.settings.selecting_set]):
        if before.get(name) != run.data.checksums.get(name):
            return f"a run on other data: the {name} set has changed"
    return None


def check_code(run: Run) -> list[str]:
    """Refuse a folder whose code has been edited, unless that is accepted. Return the modules of old training."""
    edited, record = edited_modules(run.code, run.folder), run.folder.record()
    accepted = record.accepted_code if record else {}
    refused = [module for module in edited if run.code[module] not in accepted.get(module, [])]
    if refused and not run.settings.accept_changed_code:
        cure = "To score it again with the new code, add accept_changed_code=true."
        if any(module in run.model_code for module in refused):
            cure = "To train with the new code, choose another output_dir. To keep the old training, add "
            cure += "accept_changed_code=true."
        raise MetacompError(f"Your module {listed(refused)} has changed since it made {run.folder.path}. {cure}")
    return [module for module in edited if module in run.model_code]
