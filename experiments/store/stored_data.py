"""The data of a stored run, which its folder does not hold."""

from collections.abc import Sequence
from pathlib import Path

from metacomp.core.cache import default_cache_dir
from metacomp.core.errors import MetacompError
from metacomp.core.settings import Settings
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.experiments.config.building import build
from metacomp.experiments.config.composing import with_local_paths
from metacomp.experiments.config.keys import Config


class _WithoutDownloads(BenchmarkStore):
    def _download(self, name: str) -> Path:
        path = self.cache_dir / "data" / name
        if not path.is_file():
            raise MetacompError(f"{name} is not at hand. Set data_dir to the folder that has it.")
        return path


def _corpus(stored: Config, kind: type[BenchmarkStore], data_dir: Path | None = None) -> Corpus:
    folder = data_dir or with_local_paths(stored)["data_dir"]
    return build(stored["dataset"], "dataset", Settings).load(
        kind(Path(folder) if folder else None, default_cache_dir())
    )


def database_of(stored: Config) -> bytes | None:
    """None if the run's dataset has none, or can no longer be loaded."""
    try:
        return _corpus(stored, BenchmarkStore).database
    except MetacompError:
        return None


def training_set_of(stored: Config, checksum: str | None, data_dir: Path | None) -> Sequence[Example]:
    try:
        train = _corpus(stored, _WithoutDownloads, data_dir).train
    except MetacompError:
        raise
    except Exception as error:  # A user's own dataset may fail in any way, and a report can do without it.
        raise MetacompError(f"The dataset raised {type(error).__name__}: {error}") from error
    if Corpus(train, {}).checksums()["train"] != checksum:
        raise MetacompError("The training set has changed since the run. Restore it.")
    return train
