"""The base of every configurable component."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable keyword settings, checked against their annotations on construction."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
