"""Okapi (Hosseini et al. 2021) and ATIS in FunQL (Guo et al. 2020), as Lindemann, Koller & Titov 2023 split them."""

from typing import Literal

from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example


class Okapi(Dataset):
    domain: Literal["calendar", "document", "email"]

    def read(self, store: BenchmarkStore) -> Corpus:
        return _read_sets(store, f"data/okapi_length2/{self.domain}/SET.tsv")


class AtisFunql(Dataset):
    split: Literal["length", "standard"]

    def read(self, store: BenchmarkStore) -> Corpus:
        name = "atis_funql_length4" if self.split == "length" else "atis_funql"
        return _read_sets(store, f"data/atis/{name}_SET_brackets.tsv")


def _read_sets(store: BenchmarkStore, path: str) -> Corpus:
    archive = store.archive("okapi/data.zip")

    def read_set(name: str) -> list[Example]:
        lines = archive.read(path.replace("SET", name)).decode().splitlines()
        return [Example.from_text(*line.split("\t")) for line in lines]

    return Corpus(read_set("train"), {"dev": read_set("dev"), "test": read_set("test")})
