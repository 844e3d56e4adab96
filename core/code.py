"""Hashes of the user's own modules, so that edited code cannot pass as the code that made a result."""

import ast
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path

from metacomp.core.files import digest

CodeHashes = dict[str, str]
"""A hash for each module, by the module's name."""

CodeVersions = dict[str, list[str]]
"""For each module, the hashes of its versions. A run that was resumed after an edit has several."""

NOT_RECORDED = "not recorded"
"""Stands for the hash of code that ran before hashes were recorded."""

LIBRARY_FOLDERS = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]

# For each imported module: the spec of that import, and the hash that its file had then. A reload makes a new spec.
_when_imported: dict[str, tuple[ModuleSpec | None, str]] = {}


def hash_code(classes: Iterable[type], modules: Iterable[str] = ()) -> CodeHashes:
    """Hash the modules of these classes, these other modules, and the user's modules that they import.

    metacomp's own modules are left out. So are installed libraries that are only imported.
    """
    hashes: CodeHashes = {}
    waiting = list(modules)
    for cls in classes:
        if _source_file(cls.__module__):
            waiting.append(cls.__module__)
        elif not _is_ours(cls.__module__):
            hashes[f"{cls.__module__}.{cls.__qualname__}"] = _hash_methods(cls)
    while waiting:
        name = waiting.pop()
        if name in hashes or not (path := _source_file(name)):
            continue
        hashes[name] = _hash_as_imported(name, path)
        waiting += filter(_is_the_users, _imports(name, path))
    return dict(sorted(hashes.items()))


def edited_since_import(hashes: CodeHashes) -> list[str]:
    """The modules whose files no longer hold the code that this process runs."""
    files = {name: _source_file(name) for name in hashes}
    return [name for name, path in files.items() if path and _hash_file(path) != hashes[name]]


def with_versions(versions: Mapping[str, Sequence[str]], code: CodeHashes) -> CodeVersions:
    joined = {module: list(hashes) for module, hashes in versions.items()}
    for module, code_hash in code.items():
        if code_hash not in joined.setdefault(module, []):
            joined[module].append(code_hash)
    return joined


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] == "metacomp"


def _is_the_users(name: str) -> bool:
    path = _source_file(name)
    return path is not None and not any(map(path.is_relative_to, LIBRARY_FOLDERS))


def _source_file(name: str) -> Path | None:
    """The Python file of a module that is not metacomp's. Nothing is imported to find it."""
    if _is_ours(name):
        return None
    if name in sys.modules:
        file = getattr(sys.modules[name], "__file__", None)
    else:
        spec = _spec(name)
        file = spec.origin if spec else None
    return Path(file) if file and file.endswith(".py") and Path(file).is_file() else None


def _spec(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    package_name, _, last_part = name.rpartition(".")
    if not package_name:
        return find_spec(name)
    package = _spec(package_name)
    if package is None or not package.submodule_search_locations:
        return None
    return PathFinder.find_spec(last_part, list(package.submodule_search_locations))


def _imports(name: str, path: Path) -> Iterator[str]:
    """Every name that the file's import statements may mean as a module."""
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    with suppress(SyntaxError):  # A file that is being edited.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):  # A relative import in a file that is run as a script.
                    module = resolve_name("." * node.level + (node.module or ""), package)
                    yield module
                    yield from (f"{module}.{alias.name}" for alias in node.names)


def _hash_as_imported(name: str, path: Path) -> str:
    """An edit made during a long study does not change the code that is running, so nor does it change the hash."""
    if name not in sys.modules:
        return _hash_file(path)
    spec = _spec(name)
    if name not in _when_imported or _when_imported[name][0] is not spec:
        _when_imported[name] = spec, _hash_file(path)
    return _when_imported[name][1]


def _hash_file(path: Path) -> str:
    return digest(decode_source(path.read_bytes()))[:16]  # Decoding makes all line endings alike.


def _hash_methods(cls: type) -> str:
    """For a class with no file, as in a notebook."""
    sources = []
    for method in filter(inspect.isfunction, vars(cls).values()):
        with suppress(OSError):
            sources.append(inspect.getsource(method))
    return digest(sources)[:16]
