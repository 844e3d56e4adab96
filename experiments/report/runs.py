"""Finding run folders, and grouping them into comparisons of methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.composing import Config
from metacomp.experiments.runs.folder import RunFolder, fingerprint, identity, used_choices
from metacomp.experiments.study import manifest


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    seed: int
    config: Config
    result: dict[str, Any] | None

    @classmethod
    def read(cls, path: Path, seed: int = 0) -> "Run":
        config = RunFolder(path).config() or {}
        return cls(RunFolder(path), config.get("seed", seed), config, RunFolder(path).result())

    @property
    def trouble(self) -> str:
        return f"failed: {error}" if (error := self.folder.failure()) else "is not finished"


@dataclass(frozen=True)
class Group:
    """The runs of one setting, finished or not."""

    name: str
    runs: list[Run]
    expected: int

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.result]

    def values(self, *path: str) -> dict[int, float]:
        """Each seed's number at this place in its metrics."""
        values = {}
        for run in self.finished:
            value: Any = run.result and run.result["metrics"]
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

    def warnings(self) -> list[str]:
        groups = [(m.name, m) for m in self.methods] + [
            (f"Tuning {g.method}, {p.name}", p) for g in self.grids for p in g.points
        ]
        warnings = [
            f"{name}, seed {run.seed} {run.trouble}" for name, group in groups for run in group.runs if not run.result
        ]
        seeds = {method.name: sorted(run.seed for run in method.finished) for method in self.methods if method.finished}
        if len({tuple(each) for each in seeds.values()}) > 1:
            listed = "; ".join(f"{name}: {', '.join(map(str, each))}" for name, each in seeds.items())
            warnings.append(f"The methods have different seeds ({listed}). Paired tests use those in common.")
        if len(self.methods) > 1 and any(len(each) < 3 for each in seeds.values()):
            warnings.append("With fewer than three seeds, intervals and tests say next to nothing. Add seeds.")
        data = [run.result["data"] for method in self.methods for run in method.finished if run.result]
        if differing := sorted({name for each in data for name in each if each[name] != data[0].get(name, each[name])}):
            warnings.append(
                f"The runs have different data ({', '.join(differing)}), so their scores are not comparable."
            )
        return self.notes + warnings

    @property
    def complete(self) -> bool:
        groups = [*self.methods, *(point for grid in self.grids for point in grid.points)]
        return all(len(group.finished) == group.expected for group in groups)


def describe(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def find_comparisons(roots: Sequence[Path]) -> list[Comparison]:
    """A study's runs are those that its manifest lists. All others are grouped by their settings."""

    def holding(name: str) -> list[Path]:
        return sorted({path.parent.resolve() for root in roots for path in root.rglob(name)})

    if missing := [root for root in roots if not root.is_dir()]:
        raise MetacompError(f"There is no folder {missing[0]}. Set runs to the output_dir of a study or a sweep.")
    studies = holding(manifest.NAME)
    loose = [Run.read(path) for path in holding("config.yaml") if not any(map(path.is_relative_to, studies))]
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
        return Group(name, [Run.read(folder / path, int(seed)) for seed, path in folders.items()], len(seeds))

    for entry in record["entries"]:
        method, several = entry["method"], isinstance(spec["experiment"], list)
        name = f"{spec['name']}: {entry['experiment']}" if several else spec["name"]
        comparison = comparisons.setdefault(name, Comparison(name))
        comparison.methods.append(group(method, entry["runs"], spec["test_seeds"]))
        if points := [
            group(describe(point["settings"]), point["runs"], spec["tuning_seeds"]) for point in entry["grid"]
        ]:
            comparison.grids.append(
                Grid(method, spec["select_on"], points, entry["chosen"] and describe(entry["chosen"]))
            )
        if entry["chosen"] is None:
            comparison.notes.append(f"{method} has not been tested, because no setting has been chosen for it.")
        if (count := entry["settings_tested"]) > 1:
            comparison.notes.append(
                f"{method} has been run on the test seeds with {count} different settings, and only the last is shown. "
                "If test scores guided the change, report fresh seeds."
            )
    yield from comparisons.values()


def _of_sweep(runs: Sequence[Run]) -> Iterator[Comparison]:
    by_dataset: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        by_dataset[str(run.config["dataset"]["name"])][fingerprint(run.config)].append(run)
    for dataset, by_setting in by_dataset.items():
        groups = sorted(by_setting.values(), key=lambda group: _additions(group[0].config))
        comparison = Comparison(dataset)
        for name, group in zip(_labels([group[0].config for group in groups]), groups, strict=True):
            by_seed = {run.seed: run for run in sorted(group, key=lambda run: run.result is not None)}
            if len(by_seed) < len(group):
                comparison.notes.append(f"{name} has several folders for one seed. Each seed is counted once.")
            comparison.methods.append(Group(name, [by_seed[seed] for seed in sorted(by_seed)], len(by_seed)))
        yield comparison


def _additions(config: Config) -> tuple[int, ...]:
    """How far a run is from plain training."""
    choices = config["choices"]
    objective = {"supervised": 0, "joint": 1}.get(choices["objective"], 2)
    return objective + (choices["noise"] != "none") + (choices["augment"] != "none"), choices["kernel"] != "uniform"


def _labels(configs: Sequence[Config]) -> list[str]:
    """The choices that differ, then the settings that differ among the configs with the same choices."""
    described = [(used_choices(config), identity(config) | {"seed": None}) for config in configs]
    labels = []
    for choices, settings in described:
        label = {g: choice for g, choice in choices.items() if any(c.get(g, choice) != choice for c, _ in described)}
        for key, value in settings.items():
            groups = key.partition(".")[0], "experiment"
            peers = [theirs for c, theirs in described if all(c.get(group) == choices.get(group) for group in groups)]
            if any(peer.get(key) != value for peer in peers):
                label[key] = value
        labels.append(describe(label) or f"objective={choices['objective']}")
    return labels
