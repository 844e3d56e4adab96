"""Translation corpora: Multi30k, and the folders that fairseq's preparation scripts leave."""

from pathlib import Path
from typing import Literal

from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.formats.readers import read_parallel
from metacomp.datamodules.formats.text import find_file


class Multi30k(Dataset):
    """The lower-cased, tokenised release of Elliott et al. 2016."""

    source: Literal["de", "en"] = "de"

    def read(self, store: BenchmarkStore) -> Corpus:
        target_language = "en" if self.source == "de" else "de"

        def read_set(stem: str) -> list[Example]:
            sources = store.lines(f"multi30k/{stem}.lc.norm.tok.{self.source}")
            targets = store.lines(f"multi30k/{stem}.lc.norm.tok.{target_language}")
            return [Example.from_text(source, target) for source, target in zip(sources, targets, strict=True)]

        return Corpus(read_set("train"), {"dev": read_set("val"), "test": read_set("test_2016_flickr")})


class FairseqFolder(Dataset):
    """`<stem>.<language>` files. Subwords marked with `@@ ` are joined again, so that scores are on whole words."""

    scoring_fields = ("test",)

    folder: Path
    source: str
    target: str
    train: str = "train"
    dev: str = "valid"
    test: str = "test"

    def read(self, store: BenchmarkStore) -> Corpus:
        def read_set(stem: str) -> list[Example]:
            source = find_file(self.folder / f"{stem}.{self.source}")
            target = find_file(self.folder / f"{stem}.{self.target}")
            return read_parallel(source, target, lambda line: line.replace("@@ ", ""))

        return Corpus(read_set(self.train), {"dev": read_set(self.dev), "test": read_set(self.test)})
