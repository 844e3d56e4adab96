"""Finding run folders, and grouping them into comparisons of methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest
from metacomp.experiments.config.composing import Config
from metacomp.experiments.config.identity import is_within, method_identity, used_choices
from metacomp.experiments.runs.folder import RunFolder
from metacomp.experiments.scoring.base import Verdict
from metacomp.experiments.scoring.scores import ScoredSet
from metacomp.experiments.study import manifest
from metacomp.experiments.study.manifest import describe

MIXED_PHASES = "A study's study.json is missing, so its tuning runs stand among the methods. Run the study again."


@dataclass(frozen=True)
class StoredRun:
    """A run folder as the report reads it. Scores that the report computes are added here, not to the folder."""

    folder: RunFolder
    seed: int
    config: Config
    result: dict[str, Any]
    """Empty unless the run is finished."""
    failure: str | None
    computed_verdicts: dict[str, dict[str, Sequence[Verdict]]] = field(default_factory=dict)
    """By set, then by metric."""

    @classmethod
    def read(cls, path: Path, seed: int = 0) -> "StoredRun":
        folder = RunFolder(path)
        config, failure = folder.config() or {}, folder.failure()
        # A run that failed to be scored again still holds its earlier result, which is not the one asked for.
        result = {} if failure else folder.result() or {}
        return cls(folder, config.get("seed", seed), config, result, failure)

    def scored_set(self, name: str) -> ScoredSet:
        stored = self.folder.scored_set(name)
        return replace(stored, verdicts={**stored.verdicts, **self.computed_verdicts.get(name, {})})


@dataclass(frozen=True)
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


@dataclass
class Comparison:
    name: str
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

    @property
    def complete(self) -> bool:
        return all(len(group.finished) == group.expected for group in self.groups)


def find_comparisons(roots: Sequence[Path]) -> list[Comparison]:
    """A study's runs are those that its manifest lists. All others are grouped by their settings."""

    def holding(name: str) -> list[Path]:
        return sorted({path.parent.resolve() for root in roots for path in root.rglob(name)})

    if missing := [root for root in roots if not root.is_dir()]:
        raise MetacompError(f"There is no folder {missing[0]}. Set runs to the output_dir of a study or a sweep.")
    studies = holding(manifest.NAME)
    loose = [StoredRun.read(path) for path in holding("config.yaml") if not any(map(path.is_relative_to, studies))]
    comparisons = [comparison for study in studies for comparison in _of_study(study)]
    comparisons += _of_sweep([run for run in loose if run.config])
    if not comparisons:
        raise MetacompError(f"{roots[0]} holds no run folder. Set runs to the output_dir of a study or a sweep.")
    return comparisons


def _of_study(folder: Path) -> Iterator[Comparison]:
    record = manifest.read_manifest(folder) or {}
    spec = record["spec"]
    comparisons: dict[str, Comparison] = {}

    def group(name: str, folders: dict[str, str], seeds: list[int]) -> Group:
        return Group(name, [StoredRun.read(folder / path, int(seed)) for seed, path in folders.items()], len(seeds))

    for entry in record["entries"]:
        method = entry["method"]
        name = f"{spec['name']}: {entry['experiment']}" if isinstance(spec["experiment"], list) else spec["name"]
        comparison = comparisons.setdefault(name, Comparison(name))
        comparison.methods.append(group(method, entry["runs"], spec["test_seeds"]))
        if entry["grid"]:
            points = [
                group(describe(point["settings"]), point["runs"], spec["tuning_seeds"]) for point in entry["grid"]
            ]
            chosen = describe(entry["chosen"]) if entry["chosen"] else None
            comparison.grids.append(Grid(method, spec["select_on"], points, chosen))
        if entry["chosen"] is None:
            comparison.notes.append(f"{method} has not been tested, because no setting has been chosen for it.")
        if entry["settings_tested"] > 1:
            comparison.notes.append(
                f"{method} has been run on the test seeds with {entry['settings_tested']} different settings, and "
                "only the last is shown. If test scores guided the change, report fresh seeds."
            )
    yield from comparisons.values()


def _of_sweep(runs: Sequence[StoredRun]) -> Iterator[Comparison]:
    by_dataset: dict[str, dict[str, list[StoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        by_dataset[str(run.config["dataset"]["name"])][digest(method_identity(run.config))].append(run)
    for dataset, by_setting in by_dataset.items():
        phases = {(run.config.get("study") or {}).get("phase") for group in by_setting.values() for run in group}
        notes = [MIXED_PHASES] if {"tune", "test"} <= phases else []
        groups = sorted(by_setting.values(), key=lambda group: _additions(group[0].config))
        names = _labels([group[0].config for group in groups])
        yield Comparison(
            dataset, [_one_for_each_seed(*named) for named in zip(names, groups, strict=True)], notes=notes
        )


def _one_for_each_seed(name: str, runs: Sequence[StoredRun]) -> Group:
    finished_last = sorted(runs, key=lambda run: bool(run.result))
    by_seed = {run.seed: run for run in finished_last}
    duplicates = [run for run in runs if run is not by_seed[run.seed]]
    return Group(name, [by_seed[seed] for seed in sorted(by_seed)], len(by_seed), duplicates)


def _additions(config: Config) -> tuple[int, ...]:
    """How far a run is from plain training."""
    choices = config["choices"]
    objective = {"supervised": 0, "joint": 1}.get(used_choices(config).get("objective", ""), 2)
    extras = sum(choices.get(group, "none") != "none" for group in ("noise", "augment", "parser"))
    return objective + extras, choices["kernel"] != "uniform"


def _labels(configs: Sequence[Config]) -> list[str]:
    """The choices that differ, then the settings that differ among the configs with the same choices."""
    all_choices = [used_choices(config) for config in configs]
    all_settings = [method_identity(config) for config in configs]
    all_unused = [config["unused"] for config in configs]
    labels = []
    for choices, settings in zip(all_choices, all_settings, strict=True):
        label = {}
        for group, choice in choices.items():
            if any(theirs.get(group, choice) != choice for theirs in all_choices):
                label[group] = choice
        for key, value in settings.items():
            groups = key.partition(".")[0], "experiment"
            for their_choices, their_settings, their_unused in zip(all_choices, all_settings, all_unused, strict=True):
                same_choices = all(their_choices.get(group) == choices.get(group) for group in groups)
                if same_choices and not is_within(key, their_unused) and their_settings.get(key) != value:
                    label[key] = value
        main_group = "objective" if "objective" in choices else "model"
        labels.append(describe(label) or f"{main_group}={choices[main_group]}")
    return labels
