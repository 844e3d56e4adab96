"""Names for the methods of runs that belong to no study."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from metacomp.experiments.config.composing import CONF, NAMED_GROUPS, NAMED_PARTS, composed
from metacomp.experiments.config.keys import Config, flatten, is_within
from metacomp.experiments.store.identity import is_outside, method_identity, used_choices
from metacomp.experiments.store.manifest import describe

ADDITIONS = ("noise", "sampler", "augment", "parser", "via", "constraint")
METHOD_GROUPS = ("model", "objective", "kernel", *ADDITIONS)


def distance_from_plain(config: Config) -> tuple[Any, ...]:
    """The plainest training is the baseline: the fewest additions, the most defaults, and then the smallest values.

    Another system comes last.
    """
    choices = config["choices"]
    objective = {"supervised": 0, "joint": 1}.get(used_choices(config).get("objective", ""), 2)
    additions = sum(choices.get(group, "none") != "none" for group in ADDITIONS)
    additions += len(config["trainer"].get("callbacks", {}))
    settings, defaults = method_identity(config), _defaults(tuple(choices.items()))
    changed = sum(key in defaults and value != defaults[key] for key, value in settings.items())
    numbers = sorted((key, value or 0) for key, value in settings.items() if isinstance(value, int | float | None))
    return is_outside(config), objective + additions, choices["kernel"] != "uniform", changed, numbers


@cache
def _defaults(choices: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
    """The settings that these choices come with. A choice that is the user's own is not at hand, and is left out."""
    of_hydra = [(group, choice) for group, choice in choices if group not in NAMED_GROUPS]
    shipped = [f"{group}={choice}" for group, choice in of_hydra if (CONF / group / f"{choice}.yaml").is_file()]
    config: Any = OmegaConf.load(CONF / "config.yaml")
    if not GlobalHydra.instance().is_initialized():  # Inside a user's own Hydra program, ours cannot start.
        with composed("config", shipped) as config:
            config = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    return flatten(OmegaConf.to_container(config, resolve=True))  # type: ignore[arg-type]


def method_choices(config: Config) -> dict[str, Any]:
    """The model and how it is trained."""
    choices = used_choices(config)
    return {group: choices[group] for group in METHOD_GROUPS if choices.get(group, "none") != "none"}


def differing_choices(
    config: Config, others: Sequence[Config], groups: Collection[str] | None = None
) -> dict[str, Any]:
    """Another system has no choices to differ in."""
    theirs = [used_choices(other) for other in others if not is_outside(other)]
    return {
        group: choice
        for group, choice in used_choices(config).items()
        if (groups is None or group in groups) and any(each.get(group, choice) != choice for each in theirs)
    }


def differing_settings(config: Config, others: Sequence[Config]) -> dict[str, Any]:
    """Those that differ from a config that has the same choice in their group."""
    choices, compared = used_choices(config), [(other, used_choices(other), method_identity(other)) for other in others]
    differing = {}
    for key, value in method_identity(config).items():
        groups = *_groups_of(key), "experiment"
        for other, their_choices, their_settings in compared:
            same_choices = all(their_choices.get(group) == choices.get(group) for group in groups)
            is_read = not is_outside(other) and not is_within(key, other["unused"])
            if same_choices and is_read and their_settings.get(key) != value:
                differing[key] = value
    return differing


def _groups_of(key: str) -> list[str]:
    """The choices that a setting comes with."""
    if is_within(key, ["model.similarity"]):
        return ["model", "kernel"]
    return [key.split(".")[1 if is_within(key, NAMED_PARTS) else 0]]


def label(config: Config, differing: dict[str, Any]) -> str:
    """What differs from the other methods. If nothing does, what the method is."""
    if is_outside(config):
        return config["model"]["name"]
    choices = method_choices(config)
    main = "objective" if "objective" in choices else "model"
    if main == "model" and differing:  # It takes none of the choices in which networks differ.
        differing = {main: choices[main]} | differing
    differing = dict(_shortened(key, value) for key, value in differing.items() if key != "trainer.callbacks")
    return describe(differing or {group: choices[group] for group in (main, *ADDITIONS) if group in choices})


def _shortened(key: str, value: Any) -> tuple[str, Any]:
    """A callback goes by its own name and its class's."""
    if not key.startswith("trainer.callbacks."):
        return key, value
    key = key.removeprefix("trainer.callbacks.")
    return (key.removesuffix("._target_"), value.rpartition(".")[2]) if key.endswith("._target_") else (key, value)


def labels(configs: Sequence[Config]) -> list[str]:
    names = [label(each, differing_choices(each, configs) | differing_settings(each, configs)) for each in configs]
    return [f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1)]
