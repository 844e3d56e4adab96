"""The user's own files as a dataset."""

import re
from pathlib import Path

from pydantic import field_validator

from metacomp.core.errors import MetacompError
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus
from metacomp.datamodules.formats.readers import FileLayout, Paths


class Files(Dataset, FileLayout):
    prefix = "dataset."
    scoring_fields = ("test", "sets", "database")

    train: Paths
    dev: Paths | None = None
    test: Paths | None = None
    sets: dict[str, Paths] = {}  # noqa: RUF012 (pydantic copies defaults)
    """More evaluation sets, by name."""
    database: Path | None = None

    @field_validator("sets")
    @classmethod
    def _plain_names(cls, sets: dict[str, Paths]) -> dict[str, Paths]:
        for name in sets:
            if name in ("train", "dev", "test") or not re.fullmatch(r"\w[\w-]*", name):
                raise ValueError("name each set with letters, digits, _ and -, and not train, dev or test")
        return sets

    def read(self, store: BenchmarkStore) -> Corpus:
        if self.database and not self.database.is_file():
            raise MetacompError(f"There is no file {self.database}. Check dataset.database.")
        evaluation = {"dev": self.dev, "test": self.test, **self.sets}
        return Corpus(
            self.examples(self.train),
            {name: self.examples(paths) for name, paths in evaluation.items() if paths},
            database=self.database.read_bytes() if self.database else None,
        )
