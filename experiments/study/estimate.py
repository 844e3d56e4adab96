"""A dry run: what a study would do, and how long that would take."""

import logging
import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

import torch
from pytorch_lightning.utilities import move_data_to_device

from metacomp.core.errors import BadSettings
from metacomp.experiments.config.sections import usable_gpus
from metacomp.experiments.console import print_table, results
from metacomp.experiments.launch.devices import share_of_cores, tuned_process
from metacomp.experiments.run.models import build_predictor
from metacomp.experiments.run.plan import Run
from metacomp.experiments.run.prepare import prepare_network
from metacomp.experiments.store.manifest import describe
from metacomp.experiments.study.protocol import Study
from metacomp.lightning_modules.cores import sharing_cores
from metacomp.lightning_modules.products import fast_products

MEASURED_STEPS = 3

log = logging.getLogger(__name__)


def seconds_to_train(run: Run) -> float:
    """From a few real steps in one process of this machine, after one to warm up. Zero if there are no steps."""
    if not run.settings.is_network:
        return 0.0
    trainer, prepared = run.settings.trainer, prepare_network(run)
    device = torch.device("cuda" if trainer.cuda and usable_gpus() else "cpu")
    learner, times = prepared.learner.to(device), []
    with tuned_process(trainer.threads or share_of_cores(1)), sharing_cores(), fast_products(learner.model):
        for step in range(MEASURED_STEPS + 1):
            losses = learner.losses(move_data_to_device(prepared.data.batch(step), device))
            gradient = learner.objective(learner.theta(), *losses).gradient
            next(iter(gradient.values())).sum().item()  # Waits for a GPU.
            times.append(time.perf_counter())
    return (times[-1] - times[0]) / MEASURED_STEPS * prepared.steps


def _expected_usage(run: Run) -> Mapping[str, int]:
    if run.settings.is_network:
        return {}
    learned = run.data.learned
    sources = dict.fromkeys(example.source for name in run.scored_sets for example in learned.evaluation[name])
    return build_predictor(run.settings.model).expected_usage(learned.train, list(sources))


def dry_run(study: Study) -> bool:
    """Return whether each method could start."""
    rows, could_start = [], True
    total_seconds = 0.0
    usage: Counter[str] = Counter()
    total_runs = only_to_score = 0
    for entry in study.entries:
        is_tuned = all(run.result() for candidate in entry.candidates for run in candidate.tuning)
        choice = study.choice(entry) if is_tuned else None
        phases = [("tune", describe(each.settings), each.tuning) for each in entry.candidates if each.tuning]
        if choice:
            phases.append(("test", describe(choice.settings), choice.testing))
        else:
            phases.append(("test", "to be chosen", entry.candidates[0].testing))

        seconds_each = 0.0
        for phase, settings, runs in phases:
            is_known = phase == "tune" or choice is not None
            to_do = [run for run in runs if not (is_known and run.result())]
            to_train = [run for run in to_do if not (is_known and run.folder.training())]
            if to_train and not seconds_each:
                try:
                    seconds_each = seconds_to_train(to_train[0])
                except BadSettings as error:  # As in the study itself, the other runs go on.
                    log.warning("%s would fail: %s", f"{entry.method} {settings}".strip(), error)
                    could_start = False
            seconds = seconds_each * len(to_train)
            total_seconds += seconds
            total_runs += len(to_do)
            if to_do:
                usage.update({key: count * len(to_do) for key, count in _expected_usage(to_do[0]).items()})
            only_to_score += len(to_do) - len(to_train)
            seeds = ",".join(str(run.settings.seed) for run in runs)
            rows.append(
                [entry.experiment or "", entry.method, phase, settings, seeds, str(len(to_do)), _clock(seconds)]
            )
    print_table(["Experiment", "Method", "Phase", "Settings", "Seeds", "Runs to do", "Time"], rows, left=5)
    results.print(
        f"{total_runs} runs to do: about {_clock(total_seconds)} of training, one at a time on this machine, "
        "before scoring."
    )
    if usage:
        counts = " and ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in usage.items())
        results.print(f"They would take about {counts}.")
    if only_to_score:
        results.print(f"{only_to_score} of them are trained already, and will only be scored.")
    return could_start


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
