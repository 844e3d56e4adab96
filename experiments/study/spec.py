"""A study file."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from yaml import YAMLError

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.settings import Settings
from metacomp.datamodules.datasets.set_names import may_select_on
from metacomp.datamodules.formats.text import read_lines
from metacomp.experiments.config.arguments import parse_override
from metacomp.experiments.config.building import construct
from metacomp.experiments.config.composing import CONF
from metacomp.experiments.study.search_space import Point, Range, grid_points, random_points

RESERVED = ("seed", "output_dir", "experiment")
LIMITS = ("trainer.max_steps", "trainer.max_epochs", "trainer.max_examples", "trainer.max_passes")
MOST_TRIALS = 1_000

log = logging.getLogger(__name__)


Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]


def keys_of(words: Iterable[str]) -> set[str]:
    return {parse_override(word).key_or_group for word in words}


class Budget(Settings):
    """What each run may spend on training."""

    examples: PositiveInt | None = None
    passes: PositiveInt | None = None

    @model_validator(mode="after")
    def _check_one_unit(self) -> Self:
        if (self.examples is None) == (self.passes is None):
            raise ValueError("give either examples or passes, as in {examples: 100000}")
        return self

    def overrides(self) -> list[str]:
        """They replace a preset's own limits."""
        values = dict.fromkeys(LIMITS) | {"trainer.max_examples": self.examples, "trainer.max_passes": self.passes}
        return [f"{key}={value or 'null'}" for key, value in values.items()]


class Method(Settings):
    overrides: Sequence[str] = ()
    grid: Grid = Field(default_factory=dict)
    ranges: dict[str, Range] = Field(default_factory=dict)
    skip: Sequence[str] = ()
    """Experiments of the study that this method is left out of."""

    def words(self) -> list[str]:
        """An override for each key that the method sets or tunes."""
        return [*self.overrides, *(f"{key}=0" for key in [*self.grid, *self.ranges])]


class StudySpec(Settings):
    name: str
    experiment: str | Annotated[list[str], Field(min_length=1)] | None = None
    """With several, each is tuned, tested and tabled apart."""
    overrides: Sequence[str] = ()
    methods: Annotated[dict[str, Method], Field(min_length=1)]
    """The first is the baseline."""
    budget: Budget | None = None
    grid: Grid = Field(default_factory=dict)
    ranges: dict[str, Range] = Field(default_factory=dict)
    """Every method is tuned over this grid and these ranges, apart from the keys that it sets itself."""
    trials: Annotated[int, Field(ge=2, le=MOST_TRIALS)] | None = None
    """If set, each method is tuned on this many random points."""
    select_on: str = "dev"
    tuning_seeds: Sequence[NonNegativeInt] = ()
    test_seeds: Annotated[list[NonNegativeInt], Field(min_length=1)]

    @property
    def experiments(self) -> Sequence[str | None]:
        return self.experiment if isinstance(self.experiment, list) else [self.experiment]

    def method(self, name: str) -> Method:
        """With the study's grid and ranges beside its own."""
        method = self.methods[name]
        own = keys_of(method.words())
        grid = {key: values for key, values in self.grid.items() if key.lstrip("+") not in own}
        ranges = {key: each for key, each in self.ranges.items() if key.lstrip("+") not in own}
        return method.model_copy(update={"grid": grid | method.grid, "ranges": ranges | method.ranges})

    def points(self, name: str, ranges: Mapping[str, Range] | None = None) -> list[Point]:
        """`ranges` stand in for the method's, once it is known which of their settings take fractions."""
        method = self.method(name)
        if self.trials:
            return random_points(method.grid, ranges or method.ranges, self.trials)
        return grid_points(method.grid)

    def check_budget_holds(self, words: Sequence[str]) -> None:
        if self.budget and (limits := sorted(keys_of(words) & set(LIMITS))):
            raise MetacompError(f"The study's budget decides how long each method trains. Remove {limits[0]}.")

    @model_validator(mode="after")
    def _check_tuning(self) -> Self:
        methods = {name: self.method(name) for name in self.methods}
        if self.trials and not any(method.grid or method.ranges for method in methods.values()):
            raise ValueError("trials would do nothing, because there is no grid or range to draw from. Add one")
        for name, method in methods.items():
            if method.ranges and not self.trials:
                raise ValueError(f"{name} is tuned over ranges, which needs a number of trials. Add trials: 8, say")
            if both := sorted(set(method.grid) & set(method.ranges)):
                raise ValueError(f"{both[0]} is in both a grid and a range of {name}. Keep one")
            points = len(self.points(name))
            if points > 1 and not self.tuning_seeds:
                raise ValueError(f"{name} has a grid, but there are no tuning_seeds. Add some")
            if not method.ranges:  # How many values a range has depends on its setting's type.
                self.check_enough_points(name, points)
        return self

    def check_enough_points(self, name: str, points: int) -> None:
        if self.trials and 1 < points < self.trials:
            raise MetacompError(f"{name} has only {points} settings to try. Lower trials, or give it more values.")

    @model_validator(mode="after")
    def _check_fairness(self) -> Self:
        if both := sorted(set(self.tuning_seeds) & set(self.test_seeds)):
            raise ValueError(f"seed {both[0]} is in both tuning_seeds and test_seeds. Give them different seeds")
        if any(len(set(seeds)) < len(seeds) for seeds in (self.tuning_seeds, self.test_seeds)):
            raise ValueError("a seed is listed twice, and would count twice. List each once")
        if not may_select_on(self.select_on):
            raise ValueError(f"select_on={self.select_on} would tune on test data. Use dev, or a set named *_dev")
        for name, method in self.methods.items():
            if unknown := [experiment for experiment in method.skip if experiment not in self.experiments]:
                raise ValueError(f"{name} skips {unknown[0]}, which is not an experiment of this study. Remove it")
            words = [*self.overrides, *self.method(name).words()]
            check_overrides(words)
            self.check_budget_holds(words)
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
    spec.check_budget_holds(words)
    for word in words:
        key = parse_override(word).key_or_group
        ignoring = [name for name in spec.methods if key in keys_of(spec.method(name).words())]
        if len(ignoring) == len(spec.methods):
            raise MetacompError(f"{word} would do nothing, because every method sets {key}. Edit the study file.")
        if ignoring:
            log.warning("%s does not apply to %s, whose own %s wins.", word, ", ".join(ignoring), key)


def load_spec(name: str, changes: dict[str, Any], config_dir: Path | None = None) -> StudySpec:
    """A shipped study by name, or a YAML file by path."""
    shipped = {path.stem: path for folder in (CONF, config_dir) if folder for path in folder.glob("study/*.yaml")}
    is_path = Path(name).suffix.lower() in (".yaml", ".yml")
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
