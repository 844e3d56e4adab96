"""Which settings make a run what it is, and the name that they give it.

These functions take the config of a `Run` or of a run folder. Its `unused` entry lists the sections that the run's
parts have no use for.
"""

import os
from collections.abc import Collection, Iterable
from typing import Any

from metacomp.core.files import digest
from metacomp.experiments.config.keys import (
    COMBINABLE,
    LEFT_UNSET,
    LOOSE_MODEL_KEYS,
    Config,
    deciding_metric,
    flatten,
    is_within,
    without,
)
from metacomp.experiments.store.upgrades import ADDED_KEYS, FIRST_PATHS, VARIABLE_FREE

Identity = dict[str, Any]
"""Values by dotted key."""

# These say where and how a run is carried out, not what it is. They may change when it is resumed.
INCIDENTAL = (
    *("output_dir", "data_dir", "cache_dir", "accept_changed_code", "choices", "unused", "study", "logger"),
    *(LOOSE_MODEL_KEYS, LEFT_UNSET),
    *("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.threads"),
    *("trainer.deterministic", "trainer.jobs_per_gpu"),
    *("trainer.log_every", "trainer.save_every", "search.batch_tokens", "model.at_once"),
)
WITH_PATHS = ("dataset", "trainer.start_from")
OUTSIDE = "outside"
"""The choice of model in a run that is made of another system's predictions."""
NAMED_GROUPS = ("dataset", "model", "objective", "kernel", "noise", "sampler", "augment", "parser")


def is_outside(config: Config) -> bool:
    return config["choices"]["model"] == OUTSIDE


def identity(config: Config) -> Identity:
    """The settings that decide a run's result. A class keeps its first path, since studies store hashes of this."""
    flat = flatten(config)
    for group in COMBINABLE:
        if str(config[group].get("_target_")).startswith("metacomp.") and "parts" in config[group]:
            flat[f"{group}.parts"] = list(config[group]["parts"])  # Their order matters.
    if config["kernel"].get("similarity") is None:  # Uniform partners have no ties and no filler.
        flat = without(flat, ["kernel.tie_seed", "kernel.filler"])
    if flat.get("dataset.via._target_") == VARIABLE_FREE:
        flat = without(flat, ["dataset.via"]) | {"dataset.via": "variable_free"}
    settings = {}
    for key, value in without(flat, [*INCIDENTAL, *config["unused"]]).items():
        if key.endswith("._target_"):
            value = FIRST_PATHS.get(value, value)
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        if key not in ADDED_KEYS or value != ADDED_KEYS[key]:
            settings[key] = value
    return settings


def training_identity(config: Config, scoring_keys: Collection[str]) -> Identity:
    """The settings that decide a run's weights. `scoring_keys` are those that only say how it is scored."""
    settings = without(identity(config), scoring_keys)
    if "metric" not in scoring_keys:
        settings = _with_deciding_metric_only(settings, config)
    return settings


def method_identity(config: Config) -> Identity:
    """What the runs of one method share: all but the seed, and the metrics that decide nothing."""
    settings = without(_with_deciding_metric_only(identity(config), config), ["seed"])
    return {key: _tidy_paths(value) if is_within(key, WITH_PATHS) else value for key, value in settings.items()}


def _tidy_paths(value: Any) -> Any:
    """One spelling for all the names of a file."""
    if isinstance(value, list):
        return [_tidy_paths(item) for item in value]
    if not isinstance(value, str) or not value:
        return value
    path = os.path.expanduser(value)
    return os.path.relpath(os.path.realpath(path)) if os.path.lexists(path) else os.path.normpath(path)


def spelt_as(stored: Identity, wanted: Identity) -> Identity:
    """The stored settings, with the wanted spelling for each path that names the same file, such as `./a` for `a`."""
    differing = [key for key in stored if key in wanted and stored[key] != wanted[key]]
    return stored | {key: wanted[key] for key in differing if _tidy_paths(stored[key]) == _tidy_paths(wanted[key])}


def _with_deciding_metric_only(settings: Identity, config: Config) -> Identity:
    deciding = deciding_metric(config)
    others = [f"metric.{name}" for name in config["metric"] if name != deciding]
    return without(settings, others) | {"evaluation.metrics": [deciding]}


def differences(old: Identity, new: Identity) -> list[str]:
    """Each setting that differs, in words."""
    return [
        f"{key} was {old.get(key, 'not set')}, now {new.get(key, 'not set')}"
        for key in sorted(old | new)
        if key not in old or key not in new or old[key] != new[key]
    ]


def fingerprint(config: Config) -> str:
    """The same for all seeds of one setting."""
    return digest(identity(config) | {"seed": None})[:8]


def used_choices(config: Config) -> dict[str, Any]:
    """The option chosen in each group that the run uses."""
    return {group: choice for group, choice in config["choices"].items() if group not in config["unused"]}


def choice_words(config: Config, groups: Iterable[str] = NAMED_GROUPS) -> list[str]:
    choices = used_choices(config)
    return [str(choices[group]).replace("/", "_") for group in groups if choices.get(group, "none") != "none"]


def default_name(config: Config, mark: str | None = None) -> str:
    """The name of a new run folder. `mark` takes the fingerprint's place."""
    return "-".join([*choice_words(config), mark or fingerprint(config), f"seed{config['seed']}"])
