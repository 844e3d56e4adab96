"""GeoQuery (Zelle & Mooney 1996), in the splits of Finegan-Dollak et al. 2018."""

import json
import re
from typing import Literal

from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example


class GeoQuery(Dataset):
    form: Literal["sql", "logic"] = "sql"
    split: Literal["question", "query"]
    revision: Literal["2018", "current"] = "current"

    def read(self, store: BenchmarkStore) -> Corpus:
        sql = "geoquery_2018/geography.json" if self.revision == "2018" else "geoquery/geography.json"
        sets: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
        for entry in json.loads(store.read(sql if self.form == "sql" else "geoquery/geography-logic.txt")):
            query = re.sub(r'(["()])', r" \1 ", entry[self.form][0])
            defaults = {variable["name"]: variable["example"] for variable in entry.get("variables", [])}
            for sentence in entry["sentences"]:
                values = defaults | {name: value for name, value in sentence["variables"].items() if value}
                texts = (
                    " ".join(values.get(word, word) for word in text.split()) for text in (sentence["text"], query)
                )
                name = sentence["question-split"] if self.split == "question" else entry["query-split"]
                sets[name].append(Example.from_text(*texts))
        database = store.read("geoquery/geography-db.added-in-2020.sqlite") if self.form == "sql" else None
        return Corpus(sets.pop("train"), sets, database=database)
