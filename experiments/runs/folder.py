"""A run folder: what is in it, and reading it back."""

import csv
import io
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from metacomp.core.errors import MetacompError
from metacomp.core.files import read_versioned, write_json, write_text
from metacomp.datamodules.example import Example
from metacomp.experiments.config.composing import LOOSE_MODEL_KEYS, PATH_KEYS, Config
from metacomp.experiments.config.upgrades import upgrade_config, upgrade_result
from metacomp.experiments.scoring.scores import ScoredSet

FORMAT = 1
CONTENTS = (
    *("config.yaml", "result.json", "run.json", "vocabulary.json", "metrics.csv"),
    *("checkpoints", "predictor", "parser", "way_back.json", "predictions", "verdicts"),
)

log = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Be the only process that works in a folder, and clear up after one that was killed there."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        if not wait:
            raise MetacompError(f"Another process is working in {folder}. Wait for it, or stop it.") from None
        log.info("Waiting for another process that is working in %s.", folder)
        held = lock.acquire()
    with held:
        for leftover in [*folder.glob(".*.partial"), *folder.glob("*/.*.partial")]:
            leftover.unlink()
        yield


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoints_path(self) -> Path:
        return self.path / "checkpoints"

    def checkpoint(self, name: str) -> Path:
        return self.checkpoints_path / f"{name}.ckpt"

    @property
    def predictor_path(self) -> Path:
        """Where a predictor that is not a network keeps what it learned."""
        return self.path / "predictor"

    @property
    def parser_path(self) -> Path:
        return self.path / "parser"

    @property
    def way_back_path(self) -> Path:
        return self.path / "way_back.json"

    @property
    def has_model(self) -> bool:
        return any(self.checkpoints_path.glob("*.ckpt")) or self.predictor_path.is_dir()

    @property
    def vocabulary_path(self) -> Path:
        return self.path / "vocabulary.json"

    @property
    def curves_path(self) -> Path:
        return self.path / "metrics.csv"

    def config(self) -> Config | None:
        """None if this is not a run folder."""
        path = self.path / "config.yaml"
        if not path.is_file():
            return None
        try:
            config = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise MetacompError(f"{path} is damaged. Restore it, or train again in a new folder.") from error
        is_ours = isinstance(config, dict) and {"seed", "choices", "dataset", "evaluation"} <= set(config)
        return upgrade_config(config) if is_ours else None

    def record(self) -> dict[str, Any] | None:
        """The data and code that the run started with and, once training has ended, its `training` summary."""
        return self._read("run.json")

    def result(self) -> dict[str, Any] | None:
        """Present once the run is complete."""
        result = self._read("result.json")
        return upgrade_result(result) if result else None

    def failure(self) -> str | None:
        return (self._read("failure.json") or {}).get("error")

    def _read(self, name: str) -> dict[str, Any] | None:
        return read_versioned(self.path / name, FORMAT) if (self.path / name).is_file() else None

    def write_config(self, config: Config) -> None:
        portable = {
            key: value
            for key, value in config.items()
            if key not in (*PATH_KEYS, "accept_changed_code", LOOSE_MODEL_KEYS)
        }
        write_text(self.path / "config.yaml", yaml.safe_dump(portable, sort_keys=False, allow_unicode=True))

    def write(self, name: str, record: dict[str, Any]) -> None:
        write_json(self.path / name, {"format": FORMAT, **record})

    def write_failure(self, config: Config, error: str) -> None:
        if not (self.path / "config.yaml").exists():  # One that exists describes what the folder holds.
            self.write_config(config)
        self.write("failure.json", {"error": error})

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def write_scored_sets(self, scored: Mapping[str, ScoredSet]) -> None:
        for name, each in scored.items():
            write_predictions(self.path / "predictions" / f"{name}.tsv", each.examples, each.predictions)
            verdicts = json.dumps({"format": FORMAT, "verdicts": each.verdicts, "subsets": each.subsets})
            write_text(self.path / "verdicts" / f"{name}.json", verdicts + "\n")

    def remove_scored_set(self, name: str) -> None:
        self.remove(f"predictions/{name}.tsv")
        self.remove(f"verdicts/{name}.json")

    def scored_set(self, name: str) -> ScoredSet:
        """A set's stored predictions and verdicts. It is empty if the predictions were not kept."""
        pairs = self.predictions(name)
        stored = self._read(f"verdicts/{name}.json") or {}
        verdicts, subsets = (
            {key: each for key, each in stored.get(part, {}).items() if len(each) == len(pairs)}
            for part in ("verdicts", "subsets")
        )
        return ScoredSet([example for example, _ in pairs], [guess for _, guess in pairs], verdicts, subsets)

    def predictions(self, name: str) -> list[tuple[Example, str]]:
        """Each example of a set with its prediction, or nothing if the file is gone."""
        path = self.path / "predictions" / f"{name}.tsv"
        if not path.is_file():
            return []
        try:
            rows = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]
            return [(Example(tuple(s.split()), tuple(t.split()), case), guess) for s, t, guess, case in rows]
        except ValueError as error:
            raise MetacompError(f"{path} is damaged: each line needs four cells. Restore it, or delete it.") from error

    def curves(self) -> list[dict[str, float]]:
        if not self.curves_path.is_file():
            return []
        try:
            rows = csv.DictReader(io.StringIO(self.curves_path.read_text(encoding="utf-8-sig")))
            return [{key: float(value) for key, value in row.items() if value} for row in rows]
        except (ValueError, TypeError) as error:
            raise MetacompError(f"{self.curves_path} is damaged ({error}). Restore it, or delete it.") from error


def write_predictions(path: Path, examples: Sequence[Example], predictions: Sequence[str]) -> None:
    """Words hold no tab or line break, so nothing is quoted."""
    rows = [("source", "target", "prediction", "case")]
    rows += [(*example.texts()[:2], guess, example.case) for example, guess in zip(examples, predictions, strict=True)]
    write_text(path, "".join("\t".join(row) + "\n" for row in rows))
