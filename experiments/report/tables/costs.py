"""The table of what each method is, and what it cost."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from operator import attrgetter
from statistics import fmean
from typing import Any

from metacomp.experiments.config.keys import Config, flatten, without
from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import FinishedRun, Group, mean_cost
from metacomp.experiments.results.labels import differing_settings, method_choices
from metacomp.experiments.results.values import Cell, Count
from metacomp.experiments.store.identity import is_outside
from metacomp.experiments.store.manifest import describe
from metacomp.experiments.store.records import Result

HEADER = (
    *("Method", "Settings", "Parameters", "Steps", "Examples", "Passes", "Minutes a run", "Minutes in all"),
    *("Settings tried", "Tuning runs", "Tuning minutes"),
)


def _minutes(runs: Iterable[FinishedRun]) -> float:
    return (
        sum(run.result.training_seconds if run.result.cost.seconds is None else run.result.cost.seconds for run in runs)
        / 60
    )


def _count(value: float | None) -> Count | None:
    return Count(round(value)) if value else None


def _settings(config: Config, others: Sequence[Config]) -> dict[str, Any]:
    """Its choices, its rate and batch, and what sets it apart. Which sets were scored is no part of a method."""
    batch = "batch.tokens" if config["batch"]["tokens"] else "batch.size"
    flat = flatten(config)
    always = {} if "optimizer" in config["unused"] else {key: flat[key] for key in ("optimizer.lr", batch)}
    return without(method_choices(config) | always | differing_settings(config, others), ["evaluation.sets"])


def _further_counts(runs: Collection[FinishedRun]) -> dict[str, Callable[[Result], int | None]]:
    """The columns that only some methods need, by title."""
    columns: dict[str, Callable[[Result], int | None]] = {}
    if any(run.result.trained_parameters not in (None, run.result.parameters) for run in runs):
        columns["Trained parameters"] = attrgetter("trained_parameters")
    for key in dict.fromkeys(key for run in runs for key in run.result.cost.usage):
        columns[key.replace("_", " ").capitalize()] = partial(_usage, key)
    return columns


def _usage(key: str, result: Result) -> int | None:
    return result.cost.usage.get(key)


def cost_table(analysis: Analysis) -> Table:
    comparison = analysis.comparison
    configs = [method.finished[0].config for method in analysis.methods if method.finished]

    def row(method: Group) -> Sequence[Cell]:
        runs, grid = method.finished, comparison.grid_of(method)
        tuning = [run for point in grid.points for run in point.finished] if grid else []
        of_tuning = [len(grid.points) if grid else 1, len(tuning), _minutes(tuning)]
        if not runs:
            return [method.name, "", *[None] * 6, *of_tuning]
        config = runs[0].config
        if is_outside(config):
            return [method.name, "another system's predictions", *[None] * 9]
        chosen = next((each for each in grid.settings if describe(each) == grid.chosen), {}) if grid else {}
        return [
            method.name,
            describe(_settings(config, configs) | chosen),
            *(_count(fmean(getattr(run.result, key) for run in runs)) for key in ("parameters", "steps")),
            *(_count(mean_cost(method, unit)) for unit in ("examples", "passes")),
            _minutes(runs) / len(runs),
            _minutes(runs),
            *of_tuning,
        ]

    every_run = {run.folder: run for group in comparison.groups for run in group.finished if not is_outside(run.config)}
    caption = (
        "What a test run took, as the mean over seeds, and apart from that the tuning. Examples count partners and new "
        "examples. A pass is one example going forward; a backward pass counts as two. "
        f"All training, tuning included, took {_minutes(every_run.values()):.1f} minutes."
    )
    if any(run.result.cost.seconds is None for run in every_run.values()):
        caption += " Some runs are from an early release, whose minutes include scoring dev."
    header, rows = list(HEADER), [list(row(method)) for method in analysis.methods]
    for title, of_run in _further_counts(every_run.values()).items():
        header.append(title)
        for cells, method in zip(rows, analysis.methods, strict=True):
            known = [count for run in method.finished if (count := of_run(run.result)) is not None]
            cells.append(Count(round(fmean(known))) if known else None)
    return Table(
        "costs",
        "Methods and their cost",
        caption,
        header,
        rows,
        left=2,
        gaps="this does not apply to the method, or is not known",
    )
