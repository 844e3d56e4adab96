"""A study's methods as runs: for each, the settings that it can choose between."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf.errors import MissingMandatoryValue

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest
from metacomp.experiments.config.arguments import parse_override, spell
from metacomp.experiments.config.building import target_class
from metacomp.experiments.config.composing import resolve
from metacomp.experiments.config.idle import why_idle
from metacomp.experiments.config.keys import Config, flatten, is_within, without
from metacomp.experiments.config.setting_types import takes_fractions
from metacomp.experiments.run.plan import Run
from metacomp.experiments.store.identity import INCIDENTAL
from metacomp.experiments.store.upgrades import with_defaults_of
from metacomp.experiments.study.search_space import Point, Range
from metacomp.experiments.study.spec import StudySpec, keys_of
from metacomp.lightning_modules.predictor import Predictor

UNLIKELY_VALUE = 0.918273645

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    """One point of a method's grid, with the runs that would tune it and that would test it."""

    settings: dict[str, Any]
    tuning: list[Run]
    testing: list[Run]


@dataclass(frozen=True)
class Entry:
    """One method on one experiment."""

    experiment: str | None
    method: str
    candidates: list[Candidate]
    ranges: dict[str, Range]


class _Configs:
    """The configs of one method on one experiment."""

    def __init__(
        self, spec: StudySpec, experiment: str | None, name: str, overrides: Sequence[str], config_dir: Path | None
    ) -> None:
        method, self.config_dir = spec.methods[name], config_dir
        preset = [f"experiment={experiment}"] if experiment else []
        budget = spec.budget.overrides() if spec.budget else []
        shared = [*spec.overrides, *overrides]
        self.words = [*preset, *shared, *method.overrides, *budget]

        shared_keys = keys_of([*shared, *spec.method(name).words()]) - keys_of(method.words())
        of_model = {key for key in shared_keys if key.startswith("model.") and key != "model._target_"}
        of_model -= keys_of(word for word in shared if word.startswith("+"))  # These are meant to be new.
        self.for_networks = of_model
        """The settings that all methods share, but which this one's model lacks, as it is no network."""
        if of_model:
            self.for_networks = self._lacked_by_a_predictor(spec.points(name)[0])
        if self.for_networks:
            log.info("%s is no network, so it does without %s.", name, ", ".join(sorted(self.for_networks)))

    def _lacked_by_a_predictor(self, point: Point) -> set[str]:
        try:
            model = self.at(point)["model"]  # Without any of those settings.
        except MetacompError as error:
            if isinstance(error.__cause__, MissingMandatoryValue):  # The model requires one of them.
                return set()
            raise
        is_network = not issubclass(target_class(model, "model", object), Predictor)
        return {key for key in self.for_networks if not is_network and key.split(".")[1] not in model}

    def at(self, point: Point) -> Config:
        words = [*self.words, *(f"{key}={spell(value)}" for key, value in point.items())]
        applying = [word for word in words if parse_override(word).key_or_group not in self.for_networks]
        return resolve(applying, self.config_dir)


def make_entry(
    spec: StudySpec,
    experiment: str | None,
    name: str,
    overrides: Sequence[str],
    config_dir: Path | None,
    stored: Sequence[Config],
    stored_ranges: Mapping[str, Range],
) -> Entry:
    """`stored` are the configs of the study's runs so far, which were drawn from `stored_ranges`."""
    configs = _Configs(spec, experiment, name, overrides, config_dir)
    ranges = _typed_ranges(spec, name, configs, stored_ranges)
    points = spec.points(name, ranges)
    spec.check_enough_points(name, len(points))

    # Points that differ only in what the method ignores make the same run. The first stands for them all.
    distinct: dict[str, tuple[Point, Config]] = {}
    for point in points:
        run = Run(with_defaults_of(stored, configs.at(point)))
        flat, keys = flatten(run.config), {key: key.lstrip("+") for key in point}
        ignored = [
            key for key in keys.values() if why_idle(key, flat) or is_within(key, [*INCIDENTAL, *configs.for_networks])
        ]
        acting = {key: value for key, value in point.items() if keys[key] not in ignored}
        distinct.setdefault(digest(without(run.identity, ignored)), (acting, run.config))
    if len(distinct) < len(points):
        log.info("%s ignores a setting that is tuned, so it has %d to try, not %d.", name, len(distinct), len(points))

    tuning_seeds = spec.tuning_seeds if len(distinct) > 1 else []
    candidates = []
    for settings, config in distinct.values():
        study = {"name": spec.name, "method": name}
        to_test = config | {"study": study | {"phase": "test"}}
        to_tune = config | {"study": study | {"phase": "tune"}}
        to_tune["evaluation"] = config["evaluation"] | {"sets": [spec.select_on]}
        tuning = [Run(to_tune | {"seed": seed}) for seed in tuning_seeds]
        testing = [Run(to_test | {"seed": seed}) for seed in spec.test_seeds]
        candidates.append(Candidate(settings, tuning, testing))
    return Entry(experiment, name, candidates, ranges)


def _typed_ranges(spec: StudySpec, name: str, configs: _Configs, stored: Mapping[str, Range]) -> dict[str, Range]:
    """A range gives fractions wherever its setting takes them, however its ends are written.

    One that has been drawn from in whole numbers stays so, or the study would meet its test seeds again.
    """
    ranges = dict(spec.method(name).ranges)
    for key, each in ranges.items():
        if each.is_whole and not (stored.get(key) == each and stored[key].is_whole):
            # A setting such as model.dropout is read under other keys. A marked value shows which.
            config = configs.at(spec.points(name)[0] | {key: UNLIKELY_VALUE})
            read_at = [place for place, value in flatten(config).items() if value == UNLIKELY_VALUE]
            if not read_at or any(takes_fractions(config, place) for place in read_at):
                ranges[key] = each.of_fractions()
    return ranges
