"""Stored runs, grouped into methods, and those into comparisons."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from metacomp.experiments.config.composing import Config
from metacomp.experiments.config.upgrades import has_faulty_beam, has_faulty_execution
from metacomp.experiments.runs.cost import Cost, cost_of
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.scoring.base import Verdict
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.study.search_space import Range


@dataclass(frozen=True)
class StoredRun:
    """A run folder as the report reads it. Scores that the report computes are added here, not to the folder."""

    folder: RunFolder
    seed: int
    config: Config
    result: dict[str, Any]
    """Empty unless the run is finished."""
    failure: str | None
    has_faulty_scores: bool = False
    """Whether a fault that has been fixed since touched its stored scores."""
    computed_verdicts: dict[str, dict[str, Sequence[Verdict]]] = field(default_factory=dict)
    """By set, then by metric."""

    @classmethod
    def read(cls, path: Path, seed: int = 0) -> "StoredRun":
        folder = RunFolder(path)
        config, failure = folder.config() or {}, folder.failure()
        # A run that failed to be scored again still holds its earlier result, which is not the one asked for.
        result = {} if failure else folder.result() or {}
        is_faulty = bool(result and config) and (has_faulty_beam(result, config) or has_faulty_execution(result))
        return cls(folder, config.get("seed", seed), config, result, failure, is_faulty)

    @property
    def cost(self) -> Cost:
        return cost_of(self.result, self.config)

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

    @property
    def finished(self) -> list[StoredRun]:
        return [run for run in self.runs if run.result]

    def values(self, *path: str) -> dict[int, float]:
        """Each seed's number at this place in its metrics."""
        values = {}
        for run in self.finished:
            value = run.result["metrics"]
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
    def finished(self) -> list[StoredRun]:
        """The finished runs of the methods, without those that tuned them."""
        return [run for method in self.methods for run in method.finished]

    def grid_of(self, method: Group) -> Grid | None:
        return next((grid for grid in self.grids if grid.method == method.name), None)

    @property
    def complete(self) -> bool:
        return all(len(group.finished) == group.expected for group in self.groups)
