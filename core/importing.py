"""Importing what a `_target_` names. A run or study folder may come from anyone, so nothing in one is imported."""

import json
import logging
import pkgutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import yaml

from metacomp.core.code import LIBRARY_FOLDERS
from metacomp.core.errors import MetacompError

# A folder of ours has one of these files, with this key. They are parsed just as they are when the folder is opened.
MARKS: dict[str, tuple[Callable[[bytes], Any], str]] = {
    "run.json": (json.loads, "format"),
    "study.json": (json.loads, "format"),
    "config.yaml": (yaml.safe_load, "choices"),
}

log = logging.getLogger(__name__)


def _is_stored_folder(folder: Path) -> bool:
    for name, (parse, key) in MARKS.items():
        with suppress(OSError, ValueError, TypeError, RecursionError, yaml.YAMLError):
            if key in parse((folder / name).read_bytes()):
                return True
    return False


def stored_folder_around(path: Path) -> Path | None:
    return next(filter(_is_stored_folder, [path, *path.absolute().parents, *path.resolve().parents]), None)


class _Guard:
    """Sees each module before it is imported. It finds none itself."""

    def __init__(self, target: str) -> None:
        self.target = target

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        spec = PathFinder.find_spec(name, path)
        if name.partition(".")[0] == "metacomp" or spec is None or spec.origin is None:
            return
        file = Path(spec.origin)
        is_library = any(map(file.is_relative_to, LIBRARY_FOLDERS))
        if not is_library and (folder := stored_folder_around(file.parent)):
            raise MetacompError(
                f"{self.target} needs {file}, and no code in the run or study folder {folder} is ever run. "
                "If you trust that file, move it out of the folder."
            )
        if not is_library or f"{self.target}.".replace(":", ".").startswith(f"{name}."):
            log.info("Importing %s from %s.", name, file)


def import_target(name: str) -> Any:
    """Raise ImportError, AttributeError or ValueError if there is no such thing."""
    if ".__main__" in name:
        raise ImportError("that would run a program")
    here, guard = str(Path.cwd()), _Guard(name)
    is_added = here not in sys.path
    if is_added:
        sys.path.append(here)  # For the user's own components. Last, so that nothing installed is hidden.
    sys.meta_path.insert(0, guard)
    try:
        return pkgutil.resolve_name(name)
    finally:
        sys.meta_path.remove(guard)
        if is_added and stored_folder_around(Path(here)):  # Or a library's optional import could find a file there.
            sys.path.remove(here)


def import_extra(module: str, extra: str, wanted_by: str) -> Any:
    """A library that only an extra installs."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MetacompError(f'{wanted_by} needs an extra. In the clone, run: pip install -e ".[{extra}]"') from error
