"""Results as one flat record for each run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metacomp.experiments.config.composing import LEFT_UNSET, flatten
from metacomp.experiments.config.identity import without
from metacomp.experiments.report.finding import find_comparisons
from metacomp.experiments.report.runs import Comparison, StoredRun

Record = dict[str, Any]


def load_results(*folders: str | Path) -> list[Record]:
    """One record for each run of the studies, sweeps or runs in these folders. `pandas.DataFrame` takes the list."""
    comparisons = find_comparisons([Path(folder).expanduser() for folder in folders or ["."]])
    return [record for comparison in comparisons for record in _records(comparison)]


def _records(comparison: Comparison) -> Iterator[Record]:
    for method in comparison.methods:
        for run in [*method.runs, *method.duplicates]:
            yield {"comparison": comparison.name, "method": method.name, "phase": "test", **_record(run)}
    for grid in comparison.grids:
        for run in (run for point in grid.points for run in point.runs):
            yield {"comparison": comparison.name, "method": grid.method, "phase": "tune", **_record(run)}


def _record(run: StoredRun) -> Record:
    status = "finished" if run.result else "failed" if run.failure else "not finished"
    record = {"seed": run.seed, "status": status, "error": run.failure, "folder": str(run.folder.path)}
    if run.result:
        record |= flatten(run.result["metrics"])
        record |= {key: run.result[key] for key in ("steps", "parameters", "training_seconds")}
        record |= flatten(run.cost, "cost.")
        code = flatten(run.result["code"] or {}, "code.")
        record |= {key: value for key, value in code.items() if ".metacomp." not in key}  # A clone's are many.
    if run.config:
        unused = [key for each in run.config["unused"] for key in (each, f"choices.{each}")]
        settings = without(flatten(run.config), ["seed", "unused", LEFT_UNSET, *unused])
        record |= {f"config.{key}": value for key, value in settings.items()}
    return {key: value for key, value in record.items() if value != {}}
