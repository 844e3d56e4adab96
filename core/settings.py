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
        """A shell leaves the ~ of `key=~/file` as it is."""
        if type(value) in (list, tuple):
            return type(value)(map(cls._expand_home, value))
        if isinstance(value, dict):
            return {key: cls._expand_home(item) for key, item in value.items()}
        return Path(os.path.expanduser(value)) if isinstance(value, Path) else value
