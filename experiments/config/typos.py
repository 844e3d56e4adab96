"""Typos that a class would take in silence: `true` for a number, and a method that nothing calls."""

import difflib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from torch import nn

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.building import target_class
from metacomp.experiments.config.composing import Config
from metacomp.experiments.config.setting_types import declared_types

NETWORK_HOOKS = ("start", "step", "own_vocabulary", "longest_target")
"""A network may define these, though no base class has them."""
LEAST_LIKENESS = 0.75


def check_for_typos(config: Config) -> None:
    for path, section in _parts(config):
        cls = target_class(section, path, object)
        _check_hooks(cls, path)
        for name, value in section.items():
            if isinstance(value, bool) and (types := declared_types(cls, name)) & {int, float} and bool not in types:
                raise MetacompError(f"{path}.{name}={str(value).lower()}: it should be a number, not true or false.")


def _parts(section: Config, path: str = "") -> Iterator[tuple[str, Config]]:
    if section.get("_target_"):
        yield path, section
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _parts(value, f"{path}.{key}".lstrip("."))


def _check_hooks(cls: type, path: str) -> None:
    """Refuse a user's method that nothing calls, if it is much like one of ours that the class leaves undefined."""
    ours = [each for each in cls.__mro__ if each.__module__.startswith("metacomp.")]
    theirs = [each for each in cls.__mro__ if each not in ours and not _is_library_base(each, ours)]
    defined = {name: member for each in theirs for name, member in vars(each).items()}
    functions = {name: function for name, member in defined.items() if (function := _function_of(member))}
    used = {name for function in functions.values() for name in _names_in(function.__code__)}

    hooks: dict[str, Any] = dict.fromkeys(NETWORK_HOOKS if issubclass(cls, nn.Module) else [])
    hooks |= {name: member for each in ours for name, member in vars(each).items() if inspect.isfunction(member)}
    undefined = {name: hook for name, hook in hooks.items() if name not in defined and not name.startswith("_")}
    for name, function in functions.items():
        if name.startswith("_") or name in used or name in hooks or hasattr(nn.Module, name):
            continue
        meant = difflib.get_close_matches(name.lower(), undefined, 1, LEAST_LIKENESS)
        meant += [hook for hook, theirs in undefined.items() if theirs and _takes_the_same(function, theirs)]
        if meant:
            raise MetacompError(
                f"{path}: nothing calls {cls.__name__}.{name}. Did you mean {meant[0]}? "
                f"If it is a helper of yours, name it _{name}."
            )


def _is_library_base(cls: type, ours: list[type]) -> bool:
    return cls in nn.Module.__mro__ or any(cls in each.__mro__ for each in ours)


def _function_of(member: Any) -> Any:
    function = inspect.unwrap(getattr(member, "fget", member))
    return function if inspect.isfunction(function) else None


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _takes_the_same(function: Any, hook: Any) -> bool:
    """Two or more arguments of the same names, beside `self`."""
    names = list(inspect.signature(function).parameters)
    return len(names) > 2 and names == list(inspect.signature(hook).parameters)
