"""`study.json`: the study file, the runs that belong to it, the choices made, and every seed and setting used."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from metacomp.core.files import read_versioned, write_json

FORMAT = 1
NAME = "study.json"


class _Point(BaseModel):
    settings: dict[str, Any]
    runs: dict[str, str]


class _Entry(BaseModel):
    experiment: str | None
    method: str
    grid: list[_Point]
    chosen: dict[str, Any] | None
    runs: dict[str, str]
    settings_tested: int


class _Spec(BaseModel):
    name: str
    experiment: str | list[str] | None
    select_on: str
    tuning_seeds: list[int]
    test_seeds: list[int]


class _Seeds(BaseModel):
    tune: list[int]
    test: list[int]


class _Manifest(BaseModel):
    id: str
    seeds: _Seeds
    tested: dict[str, list[str]]
    spec: _Spec
    entries: list[_Entry]


def read_manifest(folder: Path) -> dict[str, Any] | None:
    cure = "delete it and run the study again, which reads the seeds' roles from its run folders"
    return read_versioned(folder / NAME, FORMAT, _Manifest, cure) if (folder / NAME).is_file() else None


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_json(folder / NAME, {"format": FORMAT, **manifest})


def describe(settings: dict[str, Any]) -> str:
    """What messages and tables call a point of a grid."""
    return " ".join(f"{key}={value}" for key, value in settings.items())
