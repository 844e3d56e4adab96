"""The base of every configurable component."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from metacomp.core.errors import MetacompError


class Settings(BaseModel):
    """Immutable keyword settings, checked against their annotations on construction."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            caller = sys._getframe(1)
            raise MetacompError(
                f"{caller.f_code.co_filename}, line {caller.f_lineno}: {type(self).__name__}.{name} cannot be assigned "
                f"to, because a part's settings never change. Use a local variable, or keep state in self._{name}."
            )
        super().__setattr__(name, value)

    @field_validator("*", mode="wrap")
    @classmethod
    def _keep_meaning(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        value = validate(given)
        check_meaning_is_kept(given, value)
        return value

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: Any) -> Any:
        """Expand `~` in every path, because a shell does not expand it in `key=~/file`."""
        if isinstance(value, Path):
            return Path(os.path.expanduser(value))
        if type(value) is list:
            return [cls._expand_home(item) for item in value]
        if type(value) is tuple:  # Not its subclasses: a named tuple would lose its names.
            return tuple(cls._expand_home(item) for item in value)
        if isinstance(value, dict):
            return {key: cls._expand_home(item) for key, item in value.items()}
        return value


def check_meaning_is_kept(given: Any, value: Any) -> None:
    """Pydantic would take `true` as the number 1, and the number 1e3 as the text "1000.0"."""
    if isinstance(given, bool) and type(value) in (int, float):
        raise ValueError("it should be a number, not true or false")
    if isinstance(given, float) and isinstance(value, str):
        raise ValueError("""it should be text, and was read as a number. Quote it, as in key="'1e3'\"""")
    if isinstance(given, list | tuple) and isinstance(value, list | tuple):
        for pair in zip(given, value, strict=False):
            check_meaning_is_kept(*pair)
    if isinstance(given, dict) and isinstance(value, dict):
        check_meaning_is_kept(list(given.values()), list(value.values()))
