"""Writing files atomically, reading versioned JSON records, and hashing values."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from metacomp.core.errors import MetacompError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds. So no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON record. Refuse it if it is damaged, or if its `format` is later than `newest`."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > newest:
            raise MetacompError(f"{path} has format {record['format']}, from a later release. Upgrade metacomp.")
    except (ValueError, KeyError, TypeError) as error:
        raise MetacompError(f"{path} is damaged ({error}). Restore it, or delete it and run again.") from error
    return record


def digest(value: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
