"""The table of what each method is, and what it cost."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from metacomp.experiments.config.identity import is_outside
from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.labels import differing_settings, method_choices
from metacomp.experiments.report.runs import Group, StoredRun
from metacomp.experiments.report.table import Cell, Count, Table
from metacomp.experiments.study.manifest import describe

HEADER = (
    *("Method", "Settings", "Parameters", "Steps", "Examples", "Passes", "Minutes a run", "Minutes in all"),
    *("Settings tried", "Tuning runs", "Tuning minutes"),
)


def mean_cost(method: Group, unit: str) -> float | None:
    """Of a run. None unless it is known for all."""
    values = [run.cost[unit] for run in method.finished]
    return fmean(values) if values and None not in values else None


def _minutes(runs: Iterable[StoredRun]) -> float:
    return (
        sum(run.result["training_seconds"] if run.cost["seconds"] is None else run.cost["seconds"] for run in runs) / 60
    )


def _count(value: float | None) -> Count | None:
    return Count(round(value)) if value else None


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
            describe(method_choices(config) | differing_settings(config, configs) | chosen),
            *(_count(fmean(run.result[key] for run in runs)) for key in ("parameters", "steps")),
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
    if any(run.cost["seconds"] is None for run in every_run.values()):
        caption += " Some runs are from an early release, whose minutes include scoring dev."
    return Table(
        "costs",
        "Methods and their cost",
        caption,
        HEADER,
        list(map(row, analysis.methods)),
        left=2,
        gaps="this does not apply to the method, or is not known",
    )
