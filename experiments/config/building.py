"""Objects from config sections, with errors that name the setting."""

import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from metacomp.core.code import CodeHashes, hash_code
from metacomp.core.errors import MetacompError, suggestion

T = TypeVar("T")


def target_class(section: Mapping[str, Any], path: str, base: type | tuple[type, ...]) -> Any:
    """The class that `_target_` names. Only subclasses of `base` are built, so a config cannot call what it likes."""
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)  # For the user's own components. Last, so that nothing installed is hidden.
    name = section.get("_target_")
    try:
        found = pkgutil.resolve_name(str(name))
    except (ImportError, AttributeError, ValueError) as error:
        raise MetacompError(
            f"{path}._target_: cannot import {name} ({error}). Install it, or run from the folder that holds it."
        ) from error
    if not (isinstance(found, type) and issubclass(found, base)):
        wanted = " or ".join(each.__name__ for each in (base if isinstance(base, tuple) else [base]))
        raise MetacompError(f"{path}._target_: {name} must be a subclass of {wanted}.")
    return found


def code_behind(section: Any) -> CodeHashes:
    """Hashes of the user's modules that the `_target_`s of a section name."""
    names = list(_targets(section))
    classes = [target_class({"_target_": name}, "config", object) for name in names]
    modules = [name.partition(":")[0] if ":" in name else name.rpartition(".")[0] for name in names]
    return hash_code(classes, modules)


def _targets(section: Any) -> Iterator[str]:
    if isinstance(section, dict):
        if "_target_" in section:
            yield str(section["_target_"])
        for value in section.values():
            yield from _targets(value)


def build(section: Any, path: str, base: type | tuple[type, ...], **given: Any) -> Any:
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
