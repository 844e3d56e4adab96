"""Overrides in, plain resolved configs out."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from metacomp.core.errors import MetacompError, suggestion
from metacomp.experiments.config.arguments import Arguments, parse_override, spell

Config = dict[str, Any]

CONF = Path(__file__).parents[2] / "conf"
SEARCH_PATH = "hydra.searchpath"
PATH_KEYS = ("output_dir", "data_dir", "cache_dir")


@contextmanager
def composed(name: str, overrides: Sequence[str], config_dir: Path | None = None) -> Iterator[DictConfig]:
    """The config with its `hydra` node, while Hydra is set up."""
    if config_dir:
        overrides = [f"{SEARCH_PATH}={spell([f'file://{config_dir.resolve()}'])}", *overrides]
    with initialize_config_module("metacomp.conf", version_base="1.3"):
        try:
            config = compose(name, list(overrides), return_hydra_config=True)
        except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
            raise MetacompError(_explain(error, name, overrides)) from error
        yield config


def resolve(overrides: Sequence[str], config_dir: Path | None = None) -> Config:
    """One run's config. `choices` records which option of each group it came from."""
    with composed("config", overrides, config_dir) as config:
        choices = {group: choice for group, choice in config.hydra.runtime.choices.items() if "hydra" not in group}
        OmegaConf.set_struct(config, False)
        del config["hydra"]
        try:
            plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        except MissingMandatoryValue as error:
            raise MetacompError(f"{error.full_key} is required. Set it with {error.full_key}=...") from error
        except OmegaConfBaseException as error:
            raise MetacompError(f"{error.full_key}: {str(error).splitlines()[0]}. Check the setting.") from error
    del plain["preset"]
    return (
        plain
        | {key: os.path.expanduser(str(plain[key])) if plain[key] not in (None, "") else None for key in PATH_KEYS}
        | {"choices": choices}
    )


def with_local_paths(stored: Config) -> Config:
    """A run folder's config holds no paths. This gives it the default ones."""
    defaults = resolve([])
    return stored | {key: defaults[key] for key in PATH_KEYS}


def expand(arguments: Arguments) -> list[list[str]]:
    """The overrides of each run of a sweep."""
    for override in arguments.overrides:
        if override.is_sweep_override() and not arguments.multirun:
            raise MetacompError(
                f"{override.input_line} names several values. Add -m to train on each, or quote it: key=\"'a,b'\"."
            )
    try:
        [runs] = BasicSweeper.split_arguments(list(arguments.overrides), max_batch_size=None)
    except HydraException as error:
        raise MetacompError(f"{error}. Sweep over a list of values or a range().") from error
    return runs


def resolve_one(arguments: Arguments) -> Config:
    return resolve(expand(arguments)[0], arguments.config_dir)


def flatten(config: Config, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {f"{prefix}{key}": value}
    return flat


def _explain(error: Exception, name: str, overrides: Sequence[str]) -> str:
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        return f"There is no {group} named '{choice}'. {suggestion(choice, error.options)}"
    unknown = re.match(r"Could not override '([^']+)'", str(error))
    if unknown and isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError) and name == "config":
        groups = [
            word
            for word in overrides
            if (key := parse_override(word).key_or_group) == SEARCH_PATH or (CONF / key).is_dir()
        ]
        known = flatten(OmegaConf.to_container(compose(name, groups)))  # type: ignore[arg-type]
        nearby = [key for key in known if key.split(".")[0] == unknown[1].split(".")[0] and "_target_" not in key]
        hint = suggestion(unknown[1], nearby or [*known, "experiment", *{key.split(".")[0] for key in known}])
        if unknown[1] in ("dataset.train", "dataset.dev", "dataset.test"):
            hint = "For your own files, add dataset=files."
        elif unknown[1].startswith("dataset.sets."):
            hint = f"To add a set, write +{unknown[1]}=..."
        return f"{unknown[1]} is not a setting of this config. {hint if len(hint) < 300 else 'See --cfg.'}"
    return " ".join(str(error).split("\n\n")[0].split()) + " (see --help and --cfg)"
