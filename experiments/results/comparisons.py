"""Stored runs, grouped into methods, and those into comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from metacomp.experiments.config.keys import Config
from metacomp.experiments.scoring.base import Verdict
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.store.folder import RunFolder
from metacomp.experiments.store.records import Result
from metacomp.experiments.study.search_space import Range


@dataclass(frozen=True)
class StoredRun:
    """A run folder as it is read for a comparison. Its config is empty if the run has not begun."""

    folder: RunFolder
    seed: int
    config: Config
    failure: str | None


def read_run(path: Path, seed: int = 0) -> StoredRun:
    folder = RunFolder(path)
    config, failure = folder.config() or {}, folder.failure()
    seed = config.get("seed", seed)
    if failure:  # It may still hold an earlier result, which is not the one that was asked for.
        return StoredRun(folder, seed, config, failure.error)
    result = folder.result()
    return FinishedRun(folder, seed, config, None, result) if result else StoredRun(folder, seed, config, None)


@dataclass(frozen=True)
class FinishedRun(StoredRun):
    """Scores that are computed later are added here, and not to the folder."""

    result: Result
    computed_verdicts: dict[str, dict[str, Sequence[Verdict]]] = field(default_factory=dict)
    """By set, then by metric."""

    def scored_set(self, name: str) -> ScoredSet:
        stored = self.folder.scored_set(name)
        return replace(stored, verdicts={**stored.verdicts, **self.computed_verdicts.get(name, {})})


@dataclass(frozen=True, eq=False)
class Group:
    """The runs of one setting, finished or not."""

    name: str
    runs: list[StoredRun]
    expected: int
    duplicates: list[StoredRun] = field(default_factory=list)
    """Further folders for seeds that `runs` has. They are not counted."""
    own_name: str | None = None
    """The one in its own study, if `name` also says which study that is."""

    @property
    def finished(self) -> list[FinishedRun]:
        return [run for run in self.runs if isinstance(run, FinishedRun)]

    def values(self, *path: str) -> dict[int, float]:
        """Each seed's number at this place in its metrics."""
        values = {}
        for run in self.finished:
            value: Any = run.result.metrics
            for key in path:
                value = value.get(key, {})
            if value != {}:
                values[run.seed] = value
        return values


@dataclass(frozen=True)
class Grid:
    method: str
    select_on: str
    points: list[Group]
    chosen: str | None
    settings: list[dict[str, Any]]
    """Of each point."""
    ranges: dict[str, Range]
    """Those that the points were drawn from, if any."""


@dataclass(eq=False)
class Comparison:
    name: str
    mark: str
    """Tells it from other comparisons of the same name."""
    methods: list[Group] = field(default_factory=list)
    """The baseline comes first."""
    grids: list[Grid] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def groups(self) -> list[Group]:
        return [*self.methods, *(point for grid in self.grids for point in grid.points)]

    @property
    def finished(self) -> list[FinishedRun]:
        """The finished runs of the methods, without those that tuned them."""
        return [run for method in self.methods for run in method.finished]

    def grid_of(self, method: Group) -> Grid | None:
        return next((grid for grid in self.grids if grid.method == method.name), None)

    @property
    def complete(self) -> bool:
        return all(len(group.finished) == group.expected for group in self.groups)


def mean_cost(method: Group, unit: str) -> float | None:
    """Of a run. None unless it is known for all."""
    values = [getattr(run.result.cost, unit) for run in method.finished]
    return fmean(values) if values and None not in values else None
