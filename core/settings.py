"""The base of every configurable component."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator


class Settings(BaseModel):
    """Immutable keyword settings, checked against their annotations on construction."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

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
