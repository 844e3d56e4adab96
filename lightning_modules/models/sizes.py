"""The types of the models' settings."""

from typing import Annotated

from pydantic import ConfigDict, Field, validate_call

Size = Annotated[int, Field(gt=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]

checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
"""Checks a constructor's arguments against their annotations."""
