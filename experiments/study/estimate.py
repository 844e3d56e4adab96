"""A dry run: what a study would do, and how long that would take."""

import time
from datetime import timedelta

import torch
from pytorch_lightning.utilities import move_data_to_device

from metacomp.experiments.config.composing import Config
from metacomp.experiments.console import print_table, results
from metacomp.experiments.runs import running
from metacomp.experiments.runs.devices import share_of_cores, tune_process
from metacomp.experiments.runs.training import Training
from metacomp.experiments.study.protocol import Study

MEASURED_STEPS = 3


def seconds_to_train(config: Config) -> float:
    """From a few real steps in one process of this machine, after one to warm up."""
    training = Training(config)
    tune_process(training.plan.trainer.threads or share_of_cores(1))
    device = torch.device("cuda" if training.plan.trainer.cuda and torch.cuda.is_available() else "cpu")
    learner, times = training.learner.to(device), []
    for step in range(MEASURED_STEPS + 1):
        losses = learner.losses(move_data_to_device(training.data.batch(step), device))
        gradient = learner.objective(learner.theta(), *losses).gradient
        next(iter(gradient.values())).sum().item()  # Waits for a GPU.
        times.append(time.perf_counter())
    return (times[-1] - times[0]) / MEASURED_STEPS * training.steps


def dry_run(study: Study) -> None:
    rows, total, count = [], 0.0, 0
    for entry in study.entries:
        tuned = all(running.folder_of(config).result() for each in entry.candidates for config in each.tuning)
        choice = study.choice(entry) if tuned else None
        tuning = [("tune", each.settings, each.tuning) for each in entry.candidates if each.tuning]
        testing = "test", choice.settings if choice else None, (choice or entry.candidates[0]).testing
        seconds = 0.0
        for phase, settings, configs in [*tuning, testing]:
            left = [c for c in configs if settings is None or not running.folder_of(c).result()]
            seconds = seconds or (seconds_to_train(left[0]) if left else 0.0)
            total, count = total + seconds * len(left), count + len(left)
            text = "to be chosen" if settings is None else " ".join(f"{key}={value}" for key, value in settings.items())
            seeds = ",".join(str(config["seed"]) for config in configs)
            rows.append(
                [entry.experiment or "", entry.method, phase, text, seeds, str(len(left)), _clock(seconds * len(left))]
            )
    print_table(["Experiment", "Method", "Phase", "Settings", "Seeds", "Runs to do", "Time"], rows, left=5)
    results.print(
        f"{count} runs to do: about {_clock(total)} of training, one at a time on this machine, before scoring."
    )


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
