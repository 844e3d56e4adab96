"""The runs of a study, the choice between settings, and `study.json`, which records both."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from metacomp.core.errors import MetacompError, suggestion
from metacomp.datamodules.example import Corpus, may_select_on
from metacomp.experiments.config.arguments import spell
from metacomp.experiments.config.composing import Config, resolve
from metacomp.experiments.config.run_settings import RunSettings
from metacomp.experiments.runs import launching, running
from metacomp.experiments.runs.folder import default_name, fingerprint
from metacomp.experiments.study.manifest import read_manifest, write_manifest
from metacomp.experiments.study.spec import StudySpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """One point of a method's grid, with the runs that would tune it and that would test it."""

    settings: dict[str, Any]
    tuning: list[Config]
    testing: list[Config]


@dataclass(frozen=True)
class Entry:
    """One method on one experiment."""

    experiment: str | None
    method: str
    candidates: list[Candidate]


class Study:
    def __init__(
        self, spec: StudySpec, folder: Path, overrides: Sequence[str] = (), config_dir: Path | None = None
    ) -> None:
        self.spec, self.folder = spec, folder
        self.entries = [
            self._entry(experiment, name, overrides, config_dir)
            for experiment in spec.experiments
            for name in spec.methods
        ]
        self.history = read_manifest(folder) or {
            "id": secrets.token_hex(6),
            "seeds": {"tune": [], "test": []},
            "tested": {},
        }

    def _entry(self, experiment: str | None, name: str, overrides: Sequence[str], config_dir: Path | None) -> Entry:
        spec, method = self.spec, self.spec.methods[name]
        preset = [f"experiment={experiment}"] if experiment else []
        common = [*preset, *spec.overrides, *overrides, *method.overrides]

        def runs(words: list[str], phase: str, seeds: Sequence[int]) -> list[Config]:
            if not seeds:
                return []
            config = resolve(words, config_dir)
            config["study"] = {"name": spec.name, "method": name, "phase": phase}
            if phase == "tune":
                config["evaluation"]["sets"] = [spec.select_on]
            configs = [config | {"seed": seed} for seed in seeds]
            return [each | {"output_dir": str(self.folder / phase / default_name(each))} for each in configs]

        candidates, tuning_seeds = [], spec.tuning_seeds if len(method.points()) > 1 else []
        for point in method.points():
            words = [*common, *(f"{key}={spell(value)}" for key, value in point.items())]
            candidates.append(Candidate(point, runs(words, "tune", tuning_seeds), runs(words, "test", spec.test_seeds)))
        return Entry(experiment, name, candidates)

    def check(self) -> None:
        seeds = self.history["seeds"]
        if moved := sorted({*self.spec.test_seeds} & {*seeds["tune"]} | {*self.spec.tuning_seeds} & {*seeds["test"]}):
            raise MetacompError(f"Seed {moved[0]} had the other role earlier in {self.folder}. Use a seed that is new.")
        configs = [
            config for entry in self.entries for each in entry.candidates for config in each.tuning + each.testing
        ]
        running.check_all(configs, self._check_selection)

    def _check_selection(self, plan: RunSettings, corpus: Corpus) -> None:
        if (name := self.spec.select_on) not in corpus.evaluation:
            allowed = filter(may_select_on, corpus.evaluation)
            raise MetacompError(f"select_on: {plan.dataset.name} has no set '{name}'. {suggestion(name, allowed)}")
        for chooser in filter(None, {name, plan.evaluation.monitor}):
            chosen_on = {example.source for example in corpus.evaluation[chooser]}
            for other, examples in corpus.evaluation.items():
                # A set named x_dev is declared to be drawn from x, as COGS's Gen Dev is.
                if not may_select_on(other) and chooser != f"{other}_dev":
                    tested_on = {example.source for example in examples}
                    if 2 * len(chosen_on & tested_on) > min(len(chosen_on), len(tested_on)):
                        raise MetacompError(
                            f"The {chooser} and {other} sets are mostly the same, which would tune on test data. "
                            f"Give it a separate {chooser} set."
                        )

    def tuning_runs(self) -> list[Config]:
        return [config for entry in self.entries for candidate in entry.candidates for config in candidate.tuning]

    def choice(self, entry: Entry) -> Candidate | None:
        """The best mean on the selection set; of equals, the first. A point with a run missing cannot win."""
        if len(entry.candidates) == 1:
            return entry.candidates[0]
        means = {}
        for number, candidate in enumerate(entry.candidates):
            results = [running.folder_of(config).result() for config in candidate.tuning]
            metric = candidate.tuning[0]["evaluation"]["metrics"][0]
            if all(results):
                means[number] = fmean(result["metrics"][self.spec.select_on][metric] for result in results if result)
        return entry.candidates[max(means, key=means.__getitem__)] if means else None

    def run(self, launcher: Sequence[str]) -> None:
        self._record([None] * len(self.entries))
        launching.launch(self.tuning_runs(), launcher, self.folder)
        for config in self.tuning_runs():
            if not (folder := running.folder_of(config)).result() and not folder.failure():
                raise MetacompError(f"{folder.path} was stopped, so no choice is made yet. The same command goes on.")

        choices = [self.choice(entry) for entry in self.entries]
        self._record(choices)  # Before any test score exists.
        for entry, choice in zip(self.entries, choices, strict=True):
            if choice and choice.tuning:
                log.info(
                    "%s: chose %s.", entry.method, " ".join(f"{key}={value}" for key, value in choice.settings.items())
                )
        # Seed by seed, so that a study that is stopped early has compared all its methods.
        by_seed = zip(*(choice.testing for choice in choices if choice), strict=True)
        launching.launch([config for configs in by_seed for config in configs], launcher, self.folder)

    def _record(self, choices: Sequence[Candidate | None]) -> None:
        def folders(configs: list[Config]) -> dict[str, str]:
            return {str(c["seed"]): Path(c["output_dir"]).relative_to(self.folder).as_posix() for c in configs}

        seeds, tested, entries = self.history["seeds"], self.history["tested"], []
        seeds["tune"] = sorted({*seeds["tune"], *(config["seed"] for config in self.tuning_runs())})
        for entry, choice in zip(self.entries, choices, strict=True):
            tried = tested.setdefault(f"{entry.experiment}: {entry.method}", [])
            if choice:
                seeds["test"] = sorted({*seeds["test"], *self.spec.test_seeds})
                if fingerprint(choice.testing[0]) not in tried:
                    tried.append(fingerprint(choice.testing[0]))
            entries.append(
                {
                    "experiment": entry.experiment,
                    "method": entry.method,
                    "grid": [{"settings": c.settings, "runs": folders(c.tuning)} for c in entry.candidates if c.tuning],
                    "chosen": choice.settings if choice else None,
                    "runs": folders(choice.testing) if choice else {},
                    "settings_tested": len(tried),
                }
            )
        write_manifest(self.folder, self.history | {"spec": self.spec.model_dump(mode="json"), "entries": entries})
