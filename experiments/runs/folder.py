"""A run folder: what is in it, and reading it back."""

import csv
import io
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from metacomp.core.errors import MetacompError
from metacomp.core.files import TRAIN_AGAIN, digest, read_versioned, with_checksum, write_json, write_text
from metacomp.core.words import as_written, spaced
from metacomp.datamodules.example import Example
from metacomp.experiments.config.composing import LOOSE_MODEL_KEYS, PATH_KEYS, Config
from metacomp.experiments.config.upgrades import upgrade_config, upgrade_result
from metacomp.experiments.runs.shapes import CONFIG_SECTIONS, RECORDS
from metacomp.experiments.scoring.scores import ScoredSet

FORMAT = 1
CONTENTS = (
    *("config.yaml", "result.json", "run.json", "vocabulary.json", "metrics.csv", "trained_on.npz"),
    *("checkpoints", "predictor", "parser", "way_back.json", "predictions", "verdicts"),
)
PREDICTIONS_HEADER = "source\ttarget\tprediction\tcase\n"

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
    def has_work(self) -> bool:
        """Whether a model or a result was kept. Neither is, if the first attempt crashed."""
        return self.has_model or bool(self.result())

    @property
    def vocabulary_path(self) -> Path:
        return self.path / "vocabulary.json"

    @property
    def trained_on_path(self) -> Path:
        return self.path / "trained_on.npz"

    @property
    def curves_path(self) -> Path:
        return self.path / "metrics.csv"

    def owns(self, path: Path) -> bool:
        """Whether this is one of the files or folders that a run writes."""
        return any(path.resolve().is_relative_to((self.path / name).resolve()) for name in CONTENTS)

    def config(self) -> Config | None:
        """None if this is not a run folder."""
        path = self.path / "config.yaml"
        if not path.is_file():
            return None
        damaged = f"{path} is damaged. Restore it from a copy, or {TRAIN_AGAIN}."
        try:
            config = yaml.safe_load(path.read_bytes())
            is_ours = isinstance(config, dict) and {"seed", "choices", "dataset", "evaluation"} <= set(config)
            if is_ours and all(isinstance(config[section], dict) for section in CONFIG_SECTIONS):
                return upgrade_config(config)
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise MetacompError(damaged) from error
        if is_ours or (self.path / "run.json").is_file():
            raise MetacompError(damaged)
        return None

    def record(self) -> dict[str, Any] | None:
        """The data and code that the run started with and, once training has ended, its `training` summary."""
        return self._read("run.json")

    def result(self) -> dict[str, Any] | None:
        """Present once the run is complete."""
        result = self._read("result.json")
        return upgrade_result(result) if result else None

    def failure(self) -> str | None:
        return (self._read("failure.json") or {}).get("error")

    def was_cut_short(self) -> bool:
        """Whether it failed for a reason that is not known to be its settings, such as a kill or a full disk."""
        return (self._read("failure.json") or {}).get("cut_short", False)

    def _read(self, name: str) -> dict[str, Any] | None:
        path = self.path / name
        return read_versioned(path, FORMAT, *RECORDS[name.partition("/")[0]]) if path.is_file() else None

    def write_config(self, config: Config) -> None:
        portable = {
            key: value
            for key, value in config.items()
            if key not in (*PATH_KEYS, "accept_changed_code", LOOSE_MODEL_KEYS)
        }
        write_text(self.path / "config.yaml", yaml.safe_dump(portable, sort_keys=False, allow_unicode=True))

    def write(self, name: str, record: dict[str, Any]) -> None:
        write_json(self.path / name, {"format": FORMAT, **record})

    def write_failure(self, config: Config, error: str, cut_short: bool = True) -> None:
        if not (self.path / "config.yaml").exists():  # One that exists describes what the folder holds.
            self.write_config(config)
        self.write("failure.json", {"error": error, "cut_short": cut_short})

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def write_scored_sets(self, scored: Mapping[str, ScoredSet]) -> None:
        for name, each in scored.items():
            write_text(self.path / "predictions" / f"{name}.tsv", predictions_table(each.examples, each.predictions))
            content: dict[str, Any] = {"verdicts": each.verdicts, "subsets": each.subsets}
            content["predictions"] = digest(each.predictions)
            if written := _written_otherwise(each):
                content["written"] = written
            write_text(self.path / "verdicts" / f"{name}.json", json.dumps(with_checksum(FORMAT, content)) + "\n")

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
        damaged = (
            f"{path} is damaged, or has been edited. Restore it from a copy, or repeat the run's training command, "
            "which writes it again."
        )
        try:
            rows = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]
            pairs = [(Example(tuple(s.split()), tuple(t.split()), case), guess) for s, t, guess, case in rows]
        except ValueError as error:
            raise MetacompError(damaged) from error
        examples_checksum = (self.result() or {}).get("data", {}).get(name)
        verdicts = self._read(f"verdicts/{name}.json") or {}
        guesses_checksum = verdicts.get("predictions")  # The first release has none.
        if examples_checksum not in (None, digest([example.texts() for example, _ in pairs])):
            raise MetacompError(damaged)
        if guesses_checksum not in (None, digest([guess for _, guess in pairs])):
            raise MetacompError(damaged)
        for row, target, guess in verdicts.get("written", []):
            pairs[row] = replace(pairs[row][0], written=target), spaced(guess)
        return pairs

    def curves(self) -> list[dict[str, float]]:
        if not self.curves_path.is_file():
            return []
        try:
            text = self.curves_path.read_text(encoding="utf-8-sig")
            if not (self.path / "result.json").is_file():  # A stop may have cut the last line off.
                text, _, _ = text.rpartition("\n")
            rows = csv.DictReader(io.StringIO(text))
            return [{key: float(value) for key, value in row.items() if value} for row in rows]
        except (ValueError, TypeError) as error:
            raise MetacompError(f"{self.curves_path} is damaged ({error}). Restore it, or delete it.") from error


def _written_otherwise(scored: ScoredSet) -> list[tuple[int, str, str]]:
    """The number, target and prediction of each row whose spacing the table of predictions does not keep."""
    return [
        (row, example.written_target(), as_written(guess))
        for row, (example, guess) in enumerate(zip(scored.examples, scored.predictions, strict=True))
        if example.written or as_written(guess) != guess
    ]


def predictions_table(examples: Sequence[Example], predictions: Sequence[str]) -> str:
    """Words hold no tab or line break, so nothing is quoted."""
    rows = [(*example.texts()[:2], guess, example.case) for example, guess in zip(examples, predictions, strict=True)]
    return PREDICTIONS_HEADER + "".join("\t".join(row) + "\n" for row in rows)
