"""Objects from config sections, with errors that name the setting."""

import pkgutil
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from metacomp.core.errors import MetacompError, suggestion

T = TypeVar("T")


def target_class(section: Mapping[str, Any], path: str, base: type[T]) -> type[T]:
    """The class that `_target_` names. Only subclasses of `base` are built, so a config cannot call what it likes."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # For the user's own components. Last, so that nothing installed is hidden.
    name = section.get("_target_")
    try:
        found = pkgutil.resolve_name(str(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise MetacompError(
            f"{path}._target_: cannot import {name} ({error}). Install it, or run from the folder that holds it."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise MetacompError(f"{path}._target_: {name} must be a subclass of {base.__name__}.")
    return found


def build(section: Any, path: str, base: type, **given: Any) -> Any:
    """Build every mapping that has a `_target_`, innermost first. `given` goes to the outermost."""
    if not isinstance(section, dict):
        return section
    values = {
        key: build(value, f"{path}.{key}".lstrip("."), base) for key, value in section.items() if key != "_target_"
    }
    if "_target_" not in section:
        return values
    return construct(target_class(section, path, base), values | given, path)


def construct(cls: type[T], values: Mapping[str, Any], path: str) -> T:
    try:
        return cls(**values)
    except ValidationError as error:
        raise MetacompError(_explain(error, cls, path)) from error
    except (ValueError, TypeError) as error:
        raise MetacompError(f"{path}: {error}.") from error


def _explain(error: ValidationError, cls: type, path: str) -> str:
    faults = error.errors()
    fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
    # Past the field's name, a location may hold list places and the names of a union's members.
    names = [part for part in fault["loc"] if isinstance(part, str) and not re.search(r"[\[-]|^(str|int)$", part)]
    key = ".".join(filter(None, [path, *names]))
    if fault["type"] in ("missing", "missing_keyword_only_argument"):
        return f"{key} is required. Set it with {key}=..."
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        known = list(cls.model_fields) if issubclass(cls, BaseModel) and len(names) == 1 else []
        return f"{key} is not a setting. {suggestion(names[-1], known) if known else 'Remove it.'}"
    if names[-1:] == ["overrides"]:
        return f"{key} must be a list of key=value words, as in [dataset=files, batch.size=32]."
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}={fault['input']}: {message}." if names else f"{path}: {message}.".removeprefix(": ")
