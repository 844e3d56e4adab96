"""The fields that each of a run folder's records has, in every release. A record that lacks one is damaged."""

from typing import Any

from pydantic import BaseModel

CONFIG_SECTIONS = ("dataset", "model", "objective", "kernel", "noise", "augment", "search", "evaluation", "choices")


class _SetScores(BaseModel):
    examples: int
    exact_match: float


class _Hardware(BaseModel):
    device: str


class _Result(BaseModel):
    seed: int
    metrics: dict[str, _SetScores]
    steps: int
    checkpoint: dict[str, Any] | None
    parameters: int
    training_seconds: float
    hardware: _Hardware
    case_groups: dict[str, list[str]]
    data: dict[str, str]
    versions: dict[str, str]


class _Record(BaseModel):
    id: str
    data: dict[str, str]
    case_groups: dict[str, list[str]]
    search: dict[str, Any]


class _Failure(BaseModel):
    error: str


class _Verdicts(BaseModel):
    verdicts: dict[str, list[bool | float]]


# By a record's name or folder: its shape, and what to do if it is damaged and there is no copy.
RECORDS: dict[str, tuple[type[BaseModel], str]] = {
    "result.json": (_Result, "delete it and repeat the run's training command, which scores the run again"),
    "run.json": (_Record, "delete it and repeat the run's training command"),
    "failure.json": (_Failure, "delete it"),
    "verdicts": (_Verdicts, "delete it"),
}
