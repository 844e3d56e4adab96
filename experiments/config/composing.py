"""Overrides in, plain resolved configs out."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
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
from metacomp.datamodules.formats.text import read_lines
from metacomp.experiments.config.arguments import Arguments, nested_values, parse_override, spell
from metacomp.experiments.config.keys import COMBINABLE, LEFT_UNSET, LOOSE_MODEL_KEYS, PATH_KEYS, Config, flatten

CONF = Path(__file__).parents[2] / "conf"
SEARCH_PATH = "hydra.searchpath"
NAMED_PARTS = {"dataset.via": "form", "search.constraint": "constraint"}
"""These take the name of a YAML file, though they are no groups of Hydra's."""
NAMED_GROUPS = tuple(key.rpartition(".")[2] for key in NAMED_PARTS)
LARK_GRAMMAR = "metacomp.lightning_modules.constraints.LarkGrammar"
LONGEST_HINT = 300
PRESET_SIZES = ("hidden", "embedding", "layers", "heads", "feed_forward", "dropout", "copy")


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
    of_named_parts = [word for word in overrides if word.startswith(tuple(f"{key}." for key in NAMED_PARTS))]
    words, combined = _for_hydra([word for word in overrides if word not in of_named_parts])
    with composed("config", words, config_dir) as config:
        chosen = config.hydra.runtime.choices
        choices = {group: chosen[group] for group in chosen if "hydra" not in group and ".parts." not in group}
        OmegaConf.set_struct(config, False)
        del config["hydra"]
        plain = _to_plain(config)
        unresolved: Any = OmegaConf.to_container(config)
    plain[LOOSE_MODEL_KEYS] = _loose_model_keys(unresolved, overrides)
    plain[LEFT_UNSET] = [
        key for key in plain.pop("new_defaults") if unresolved["kernel"].get(key) == f"${{new_defaults.{key}}}"
    ]
    _check_added_keys(plain, overrides, config_dir)
    del plain["preset"]
    for key in PATH_KEYS:
        plain[key] = None if plain[key] in (None, "") else os.path.expanduser(str(plain[key]))
    names = plain["evaluation"]["metrics"]
    if not isinstance(names, list) or not names:
        raise MetacompError(f"evaluation.metrics={names}: it should be a list of names, as in [exact_match,bleu].")
    keys = [parse_override(word).key_or_group.split(".") for word in overrides]
    check_metrics_are_used([key[1] for key in keys if key[0] == "metric" and len(key) > 1], names)
    plain["metric"] = metric_sections(names, plain["metric"], config_dir)
    for section in plain["metric"].values():
        if "trees" in section and section["trees"] is None:
            section["trees"] = plain["dataset"]["trees"]
    changes = nested_values(list(map(parse_override, of_named_parts)))
    for key in NAMED_PARTS:
        section, group = key.split(".")
        name, changed = plain[section].get(group), changes.get(section, {}).get(group, {})
        if isinstance(name, str):
            plain[section][group] = _named_part(key, name, config_dir) | changed
        elif changed:
            raise MetacompError(f"{key}.{min(changed)} is a setting of a {NAMED_PARTS[key]}. Choose one: {key}=NAME")
        choices[group] = Path(name).stem if isinstance(name, str) else "none"
    return plain | {"choices": choices | combined}


def _for_hydra(overrides: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Respell what Hydra would refuse or misread. Also give a name to each choice of several options.

    Hydra would merge the options of `noise=[a,b]` into one. And it knows no `metric.NAME.KEY` until that is added.
    """
    words, last_choices = [], {}
    for word in overrides:
        override = parse_override(word)
        key, word = override.key_or_group, str(override.input_line)  # Now quoted, if it is text.
        if key in COMBINABLE and word.startswith(f"{key}="):
            last_choices[key] = override.value()
        elif key == "metric" and isinstance(override.value(), str | list):
            raise MetacompError(f"{word} only applies to report. To score a run, set evaluation.metrics=[NAME,...].")
        else:
            words.append(f"++{word}" if word.startswith("metric.") else word)
    combined = {}
    for group, choice in last_choices.items():
        options = choice if isinstance(choice, list) else [choice]
        if len(options) < 2:
            words.append(f"{group}={spell(options[0] if options else 'none')}")
            continue
        names = [re.sub(r"\W", "_", str(option)) for option in options]
        if len(set(names)) < len(names):
            raise MetacompError(f"{group}={spell(options)} names an option twice. List each once.")
        words.append(f"{group}=combined")
        words += [f"+{group}@{group}.parts.{name}={spell(option)}" for name, option in zip(names, options, strict=True)]
        combined[group] = "+".join(map(str, options))
    return words, combined


def _loose_model_keys(unresolved: Any, overrides: Sequence[str]) -> list[str]:
    """The keys of `model` that no interpolation refers to. They do nothing unless the model's class reads them."""
    interpolations = " ".join(str(value) for value in flatten(unresolved).values() if "${" in str(value))
    referred_to = set(re.findall(r"\w+", interpolations))
    added = {parse_override(word).key_or_group for word in overrides if word.startswith("+")}
    # A preset's size may be overridden in both the encoder and the decoder, or be meant for another model.
    spared = {key for key in PRESET_SIZES if f"model.{key}" not in added}
    return [key for key in unresolved.get("model") or {} if key not in {*referred_to, *spared, "_target_"}]


def _check_added_keys(config: Config, overrides: Sequence[str], config_dir: Path | None) -> None:
    """Hydra's `+` adds any key. Refuse one in a section that no class checks."""
    for word in overrides:
        key = parse_override(word).key_or_group
        section = key.partition(".")[0]
        if section == "study":
            raise MetacompError(f"{key} is a setting of a study. Run it with: metacomp study study=NAME")
        if key.startswith("parser.") and not config["parser"]["_target_"]:
            raise MetacompError(f"{key} would do nothing, because there is no parser. Add parser=grammar.")
        if section == "preset":
            paths = [path for folder in (CONF, config_dir) if folder for path in folder.rglob("*.yaml")]
            known = {name for path in paths for name in re.findall(r"[:{](preset\.[\w.]+)", path.read_text("utf-8"))}
            for name in flatten(config["preset"] or {}, "preset."):
                if name not in known and name.startswith(key):
                    raise MetacompError(f"{name} is not a setting. {suggestion(name, known)}")


def _to_plain(config: Any) -> Any:
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise MetacompError(f"{error.full_key} is required. Set it with {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise MetacompError(f"{error.full_key}: {str(error).splitlines()[0]}. Check the setting.") from error


def option_files(group: str, config_dir: Path | None) -> dict[str, Path]:
    """The YAML file of each option of a group: the shipped ones, and those in the user's config folder."""
    return {path.stem: path for folder in (CONF, config_dir) if folder for path in folder.glob(f"{group}/*.yaml")}


def _named_part(key: str, name: str, config_dir: Path | None) -> Config:
    group = key.partition(".")[2]
    if group == "constraint" and name.endswith(".lark"):  # Its text is the setting, so a run needs the file no more.
        return {"_target_": LARK_GRAMMAR, "grammar": "\n".join(read_lines(Path(name).expanduser()))}
    files = option_files(group, config_dir)
    if name not in files:
        raise MetacompError(
            f"{key}: there is no {NAMED_PARTS[key]} named '{name}'. {suggestion(name, files)} "
            f"Your own needs {group}/NAME.yaml in the folder that --config-dir names."
        )
    try:
        return _to_plain(OmegaConf.load(files[name]))
    except (YAMLError, OSError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise MetacompError(f"Cannot read {files[name]}: {cause}. Give it _target_ and its settings.") from error


def metric_sections(names: Sequence[str], changes: Config, config_dir: Path | None) -> Config:
    """For each metric, the settings in its file with the changes made to them."""
    files, sections = option_files("metric", config_dir), {}
    for name in map(str, names):
        changed = changes.get(name) or {}
        if name not in files and "_target_" not in changed:
            raise MetacompError(
                f"There is no metric named '{name}'. {suggestion(name, files)} "
                "Your own needs metric/NAME.yaml in the folder that --config-dir names."
            )
        try:
            defaults: Any = OmegaConf.load(files[name]) if name in files else {}
            sections[name] = _to_plain(OmegaConf.merge({"metric": {name: defaults}}, {"metric": {name: changed}}))
        except (YAMLError, OmegaConfBaseException, OSError, ValueError, TypeError) as error:
            cause = " ".join(str(error).split())
            raise MetacompError(
                f"Cannot read the metric {name}: {cause}. Give it _target_ and its settings."
            ) from error
    return {name: section["metric"][name] for name, section in sections.items()}


def check_metrics_are_used(with_settings: Iterable[str], used: Collection[str]) -> None:
    for name in with_settings:
        if name not in used:
            raise MetacompError(
                f"The settings of metric.{name} would do nothing, as it is not a chosen metric. Add it."
            )


def check_top_level_keys(arguments: Arguments, command_keys: Collection[str] = ()) -> None:
    """Refuse a mistyped key at once, before anything slow is imported."""
    folders = [folder for folder in (CONF, arguments.config_dir) if folder]
    groups = {path.relative_to(folder).parts[0] for folder in folders for path in folder.glob("*/**/*.yaml")}
    known = {*OmegaConf.load(CONF / "config.yaml"), *groups, *command_keys, "hydra"} - {
        "defaults",
        "new_defaults",
        *NAMED_GROUPS,
    }
    for override in arguments.overrides:
        key = re.split(r"[./]", override.key_or_group)[0]
        if key in known:
            continue
        if key == "dry_run":
            raise MetacompError("Only a study has a dry run. To see a run's settings, use --cfg.")
        raise MetacompError(f"{key} is not a setting. {suggestion(key, map(str, known))}")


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


def _explain(error: Exception, name: str, overrides: Sequence[str]) -> str:
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        return f"There is no {group} named '{choice}'. {suggestion(choice, error.options)}"
    unknown = re.match(r"Could not override '([^']+)'", str(error))
    if unknown and isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError) and name == "config":
        hint = _hint(unknown[1], overrides)
        if len(hint) > LONGEST_HINT:
            hint = f"See --cfg, or add it with +{unknown[1]}=..."
        return f"{unknown[1]} is not a setting of this config. {hint}"
    return " ".join(str(error).split("\n\n")[0].split()) + " (see --help and --cfg)"


def _hint(unknown: str, overrides: Sequence[str]) -> str:
    """The cure for a key that the chosen options do not have."""
    if unknown in ("dataset.train", "dataset.dev", "dataset.test"):
        return "For your own files, add dataset=files."
    if unknown.startswith("dataset.sets."):
        return f"To add a set, write +{unknown}=..."
    section, _, name = unknown.partition(".")
    if owners := [path.stem for path in sorted((CONF / section).glob("*.yaml")) if name in OmegaConf.load(path)]:
        return f"It goes with {' or '.join(f'{section}={owner}' for owner in owners[:2])}."
    keys = {word: parse_override(word).key_or_group for word in overrides}
    choices = [word for word, key in keys.items() if key == SEARCH_PATH or (CONF / key).is_dir()]
    known = flatten(OmegaConf.to_container(compose("config", choices)))  # type: ignore[arg-type]
    in_section = [key for key in known if key.split(".")[0] == section and "_target_" not in key]
    hint = suggestion(unknown, in_section or [key for key in known if "_target_" not in key])
    if any(key == SEARCH_PATH for key in keys.values()):
        hint += f" If it is a field of your own class that its YAML file omits, write +{unknown}=..."
    return hint
