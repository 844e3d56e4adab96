"""A run folder: what is in it, and reading it back."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest, read_versioned, write_json, write_text
from metacomp.core.moved import first_path
from metacomp.datamodules.example import Example
from metacomp.experiments.config.composing import PATH_KEYS, Config, flatten

FORMAT = 1

# These say where and how a run is carried out, not what it is. They may change when it is resumed.
INCIDENTAL = re.compile(
    r"(output_dir|data_dir|cache_dir|choices|study|logger|search\.batch_tokens)(\.|$)"
    r"|trainer\.(accelerator|devices|num_nodes|threads|log_every|save_every)$"
)

log = logging.getLogger(__name__)


def used_choices(config: Config) -> dict[str, Any]:
    """The option chosen in each group, without the kernel if nothing draws partners from it."""
    unused = config["objective"]["_target_"].endswith(".Supervised") and config["noise"].get("partners") != "kernel"
    return {group: choice for group, choice in config["choices"].items() if not (unused and group == "kernel")}


def identity(config: Config) -> dict[str, Any]:
    """The settings that decide the result, with 4 and 4.0 made alike.

    Stored runs and studies are recognised by this. So a key that a later release adds must be left out here while it
    has the value that keeps the old behaviour; the tests of `tests/stored` fail until it is.
    """
    sections = {key: value for key, value in config.items() if key != "kernel" or key in used_choices(config)}
    flat = {key: value for key, value in flatten(sections).items() if not INCIDENTAL.match(key)}
    flat |= {key: first_path(value) for key, value in flat.items() if key.endswith("._target_")}
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value for key, value in flat.items()
    }


def fingerprint(config: Config) -> str:
    """The same for all seeds of one setting."""
    return digest(identity(config) | {"seed": None})[:8]


def default_name(config: Config) -> str:
    choices, groups = used_choices(config), ("dataset", "model", "objective", "kernel", "noise", "augment")
    words = [str(choices[group]).replace("/", "_") for group in groups if choices.get(group, "none") != "none"]
    return "-".join([*words, fingerprint(config), f"seed{config['seed']}"])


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
    def vocabulary_path(self) -> Path:
        return self.path / "vocabulary.json"

    @property
    def curves_path(self) -> Path:
        return self.path / "metrics.csv"

    def config(self) -> Config | None:
        if not (path := self.path / "config.yaml").is_file():
            return None
        try:
            config = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise MetacompError(f"{path} is damaged. Restore it, or train again in a new folder.") from error
        return config if isinstance(config, dict) and {"seed", "choices", "dataset"} <= set(config) else None

    def record(self) -> dict[str, Any] | None:
        """What was known of the data at the start."""
        return self._read("run.json")

    def result(self) -> dict[str, Any] | None:
        """Present once the run is complete."""
        return self._read("result.json")

    def failure(self) -> str | None:
        return (self._read("failure.json") or {}).get("error")

    def _read(self, name: str) -> dict[str, Any] | None:
        return read_versioned(self.path / name, FORMAT) if (self.path / name).is_file() else None

    def check(self, config: Config, checksums: dict[str, str]) -> None:
        """Refuse a folder that holds a different run."""
        cure = "Choose another output_dir, or delete this one."
        if (stored := self.config()) is None:
            if self.path.is_file():
                raise MetacompError(f"output_dir={self.path} is a file. Name a folder.")
            ours = (
                "config.yaml",
                "result.json",
                "run.json",
                "vocabulary.json",
                "metrics.csv",
                "checkpoints",
                "predictions",
            )
            if clash := [name for name in ours if (self.path / name).exists()]:
                raise MetacompError(
                    f"{self.path} holds {clash[0]}, but is not a run folder. Choose another output_dir."
                )
            return
        old, new = identity(stored), identity(config)
        if changed := [key for key in sorted(old | new) if old.get(key) != new.get(key)]:
            changes = "; ".join(f"{key} was {old.get(key)}, now {new.get(key)}" for key in changed[:3])
            raise MetacompError(f"{self.path} holds a run with other settings ({changes}). {cure}")
        before = (self.result() or self.record() or {}).get("data", checksums)
        if changed := [name for name in sorted(before | checksums) if before.get(name) != checksums.get(name)]:
            raise MetacompError(f"{self.path} holds a run on other data: the {changed[0]} set has changed. {cure}")

    def write_config(self, config: Config) -> None:
        portable = {key: value for key, value in config.items() if key not in PATH_KEYS}
        write_text(self.path / "config.yaml", yaml.safe_dump(portable, sort_keys=False, allow_unicode=True))

    def write(self, name: str, record: dict[str, Any]) -> None:
        write_json(self.path / name, {"format": FORMAT, **record})

    def write_predictions(self, name: str, examples: Sequence[Example], predictions: Sequence[str]) -> None:
        write_predictions(self.path / "predictions" / f"{name}.tsv", examples, predictions)

    def predictions(self, name: str) -> list[tuple[Example, str]]:
        """Each example of a set with its prediction, or nothing if the file is gone."""
        if not (path := self.path / "predictions" / f"{name}.tsv").is_file():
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
