"""`study.json`: the study file, the runs that belong to it, the choices made, and every seed and setting used."""

from pathlib import Path
from typing import Any

from metacomp.core.files import read_versioned, write_json

FORMAT = 1
NAME = "study.json"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    return read_versioned(folder / NAME, FORMAT) if (folder / NAME).is_file() else None


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_json(folder / NAME, {"format": FORMAT, **manifest})


def describe(settings: dict[str, Any]) -> str:
    """What messages and tables call a point of a grid."""
    return " ".join(f"{key}={value}" for key, value in settings.items())
