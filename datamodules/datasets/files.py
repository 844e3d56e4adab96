"""The user's own files as a dataset."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from metacomp.core.errors import MetacompError
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.formats.readers import FileLayout, Paths
from metacomp.datamodules.segmenters import Columns, ColumnTokenising
from metacomp.datamodules.vocabulary import Vocabulary


class Files(Dataset, FileLayout):
    prefix = "dataset."
    scoring_fields = ("test", "sets", "database")

    train: Paths
    dev: Paths | None = None
    test: Paths | None = None
    sets: dict[str, Paths] = {}  # noqa: RUF012 (pydantic copies defaults)
    """More evaluation sets, by name."""
    database: Path | None = None
    source_tokens: list[ColumnTokenising] | None = None
    """How to cut each column of a source that has several. None: as `tokens` says."""

    @model_validator(mode="after")
    def _check_source_tokens(self) -> Self:
        if self.source_tokens is None:
            return self
        if not isinstance(self.source, list) or len(self.source) != len(self.source_tokens):
            raise ValueError("source_tokens needs one entry for each column of a source such as dataset.source=[1,3]")
        if self.tokens == "bpe":
            raise ValueError("source_tokens does not go with BPE. Set dataset.tokens to words, text or characters")
        return self

    def learn_vocabulary(self, train: Sequence[Example]) -> Vocabulary:
        if self.source_tokens is None:
            return super().learn_vocabulary(train)
        return Vocabulary([], [], Columns.of(self.source_tokens, self.tokens)).extended(train)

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
