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
        sets: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
        for entry in json.loads(store.read(self._file_name())):
            query = re.sub(r'(["()])', r" \1 ", entry[self.form][0])  # Make each quote and bracket a word.
            defaults = {variable["name"]: variable["example"] for variable in entry.get("variables", [])}
            for sentence in entry["sentences"]:
                values = defaults | {name: value for name, value in sentence["variables"].items() if value}
                source = _fill_variables(sentence["text"], values)
                target = _fill_variables(query, values)
                set_name = sentence["question-split"] if self.split == "question" else entry["query-split"]
                sets[set_name].append(Example.from_text(source, target))
        database = store.read("geoquery/geography-db.added-in-2020.sqlite") if self.form == "sql" else None
        train = sets.pop("train")
        return Corpus(train, sets, database=database)

    def _file_name(self) -> str:
        if self.form == "logic":
            return "geoquery/geography-logic.txt"
        return "geoquery_2018/geography.json" if self.revision == "2018" else "geoquery/geography.json"


def _fill_variables(text: str, values: dict[str, str]) -> str:
    """Replace each variable's name, such as `state_name0`, by its value."""
    return " ".join(values.get(word, word) for word in text.split())
