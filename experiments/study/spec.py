"""A study file."""

import logging
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, NonNegativeInt, model_validator
from yaml import YAMLError

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.datamodules.datasets.set_names import may_select_on
from metacomp.datamodules.formats.text import read_lines
from metacomp.experiments.config.arguments import parse_override
from metacomp.experiments.config.building import construct
from metacomp.experiments.config.composing import CONF

RESERVED = ("seed", "output_dir", "experiment")

log = logging.getLogger(__name__)


class Method(Settings):
    overrides: Sequence[str] = ()
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    skip: Sequence[str] = ()
    """Experiments of the study that this method is left out of."""

    def own_keys(self) -> set[str]:
        return {parse_override(word).key_or_group for word in [*self.overrides, *(f"{key}=0" for key in self.grid)]}

    def points(self) -> list[dict[str, Any]]:
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]


class StudySpec(Settings):
    name: str
    experiment: str | Annotated[list[str], Field(min_length=1)] | None = None
    """With several, each is tuned, tested and tabled apart."""
    overrides: Sequence[str] = ()
    methods: Annotated[dict[str, Method], Field(min_length=1)]
    """The first is the baseline."""
    select_on: str = "dev"
    tuning_seeds: Sequence[NonNegativeInt] = ()
    test_seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]

    @property
    def experiments(self) -> Sequence[str | None]:
        return self.experiment if isinstance(self.experiment, list) else [self.experiment]

    @model_validator(mode="after")
    def _check_fairness(self) -> Self:
        if both := sorted(set(self.tuning_seeds) & set(self.test_seeds)):
            raise ValueError(f"seed {both[0]} is in both tuning_seeds and test_seeds. Give them different seeds")
        if any(len(set(seeds)) < len(seeds) for seeds in (self.tuning_seeds, self.test_seeds)):
            raise ValueError("a seed is listed twice, and would count twice. List each once")
        if not may_select_on(self.select_on):
            raise ValueError(f"select_on={self.select_on} would tune on test data. Use dev, or a set named *_dev")
        for name, method in self.methods.items():
            if len(method.points()) > 1 and not self.tuning_seeds:
                raise ValueError(f"{name} has a grid, but there are no tuning_seeds. Add some")
            if unknown := [experiment for experiment in method.skip if experiment not in self.experiments]:
                raise ValueError(f"{name} skips {unknown[0]}, which is not an experiment of this study. Remove it")
            check_overrides([*self.overrides, *method.overrides, *(f"{key}=0" for key in method.grid)])
        if next(iter(self.methods.values())).skip:
            raise ValueError("the first method is the baseline, so it cannot skip an experiment. List another first")
        return self


def check_overrides(words: Sequence[str]) -> None:
    for override in map(parse_override, words):
        if override.key_or_group in RESERVED:
            raise MetacompError(
                f"A study sets {override.key_or_group} for each of its runs. Remove {override.input_line}."
            )
        if override.is_sweep_override():
            raise MetacompError(f"{override.input_line} names several values. Put them in a method's grid.")


def check_overrides_apply(spec: StudySpec, words: Sequence[str]) -> None:
    """A method's own settings win over the command line's. Say so, and refuse a setting that reaches no method."""
    for word in words:
        key = parse_override(word).key_or_group
        ignoring = [name for name, method in spec.methods.items() if key in method.own_keys()]
        if len(ignoring) == len(spec.methods):
            raise MetacompError(f"{word} would do nothing, because every method sets {key}. Edit the study file.")
        if ignoring:
            log.warning("%s does not apply to %s, whose own %s wins.", word, ", ".join(ignoring), key)


def load_spec(name: str, changes: dict[str, Any], config_dir: Path | None = None) -> StudySpec:
    """A shipped study by name, or a YAML file by path."""
    shipped = {path.stem: path for folder in (CONF, config_dir) if folder for path in folder.glob("study/*.yaml")}
    is_path = Path(name).suffix in (".yaml", ".yml")
    if not is_path and name not in shipped:
        raise MetacompError(
            f"There is no study named '{name}'. Give the path of a .yaml file. {suggestion(name, shipped)}"
        )
    path = Path(name) if is_path else shipped[name]
    try:
        loaded = OmegaConf.create("\n".join(read_lines(path)))
    except (YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise MetacompError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(loaded, DictConfig):
        raise MetacompError(f"{path} must be a mapping with methods and test_seeds.")
    values: Any = OmegaConf.to_container(loaded)
    values = {"name": path.stem} | {str(key): value for key, value in values.items()} | changes
    try:
        return construct(StudySpec, values, "")
    except MetacompError as error:
        raise MetacompError(f"{path}: {error}") from error
