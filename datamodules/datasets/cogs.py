"""COGS (Kim & Linzen 2020), and the benchmarks that use its file layout: ReCOGS and SLOG."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from metacomp.core.errors import MetacompError
from metacomp.datamodules.datasets.base import Dataset
from metacomp.datamodules.datasets.store import BenchmarkStore
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.formats.readers import FileLayout
from metacomp.datamodules.formats.text import find_file
from metacomp.datamodules.targets.logical_form import variable_free

STRUCTURAL = ("cp_recursion", "obj_pp_to_subj_pp", "pp_recursion")
SLOG_GEN_FOLDERS = (".", "generalization_sets", "../generalization_sets")
SET_NOTES = {
    "dev": "in-distribution",
    "test": "in-distribution",
    "gen": "generalisation",
    "gen_rest": "gen without gen_dev",
}

log = logging.getLogger(__name__)


def _case_groups(gen: Sequence[Example]) -> dict[str, list[str]]:
    cases = {example.case for example in gen}
    return {"lexical": sorted(cases.difference(STRUCTURAL)), "structural": sorted(cases.intersection(STRUCTURAL))}


class Cogs(Dataset):
    revision: Literal[2020, 2022] = 2022
    variable_free: bool = False

    def read(self, store: BenchmarkStore) -> Corpus:
        def read_set(name: str) -> list[Example]:
            rows = (line.split("\t") for line in store.lines(name))
            examples = [Example.from_text(source, target, case) for source, target, case in rows]
            if self.variable_free:
                return [replace(example, target=variable_free(example)) for example in examples]
            return examples

        gen = read_set("cogs/gen.tsv" if self.revision == 2022 else "cogs_2020/gen.tsv")
        # Gen Dev is a sample of the 2020 gen set. Four of its targets were corrected later, so match by source alone.
        tuned_on = {example.source for example in read_set("cogs/gen_samples.tsv")}
        evaluation = {
            "dev": read_set("cogs/dev.tsv"),
            "test": read_set("cogs/test.tsv"),
            "gen": gen,
            "gen_dev": [example for example in gen if example.source in tuned_on],
            "gen_rest": [example for example in gen if example.source not in tuned_on],
        }
        return Corpus(read_set("cogs/train.tsv"), evaluation, _case_groups(gen), set_notes=SET_NOTES, spread="sd")


class RecogsPositional(Dataset):
    """ReCOGS (Wu, Manning & Potts 2023), in the version whose variables are the words' positions."""

    def read(self, store: BenchmarkStore) -> Corpus:
        def read_set(name: str) -> list[Example]:
            return [Example.from_text(*line.split("\t")) for line in store.lines(f"recogs/{name}.tsv")]

        evaluation = {name: read_set(name) for name in ("dev", "test", "gen")}
        return Corpus(read_set("train"), evaluation, _case_groups(evaluation["gen"]), set_notes=SET_NOTES)


class CogsFolder(Dataset):
    """The user's copy of ReCOGS or SLOG: `train.tsv`, and any of `dev.tsv`, `test.tsv` and `gen.tsv`."""

    scoring_fields = ("gen",)

    folder: Path
    train: str = "train"
    gen: str = "gen"
    cogs_cases: bool = False
    """Whether gen has COGS's cases, and so its lexical and structural groups."""

    def read(self, store: BenchmarkStore) -> Corpus:
        stems = {"train": self.train, "dev": "dev", "test": "test", "gen": self.gen}
        paths = {name: find_file(self.folder / f"{stem}.tsv") for name, stem in stems.items()}
        if self.gen == "gen" and not paths["gen"].exists():
            paths["gen"] = self._slog_gen() or paths["gen"]
        required = ["train"] if self.gen == "gen" else ["train", "gen"]
        for name in required:
            if not paths[name].exists():
                raise MetacompError(f"There is no {paths[name]}. Set dataset.folder to your copy of {self.name}.")
        sets = {name: FileLayout(case=3).examples(path) for name, path in paths.items() if path.exists()}
        train = sets.pop("train")
        if "gen" not in sets:
            log.warning(
                f"{self.folder} has no gen.tsv or {self._slog_name}, so generalisation is not scored. Put the file "
                "there, or name it with dataset.gen. SLOG's authors give theirs out in an archive with a password."
            )
        case_groups = _case_groups(sets.get("gen", [])) if self.cogs_cases else {}
        return Corpus(train, sets, case_groups)

    @property
    def _slog_name(self) -> str:
        return "gen_varfreeLF.tsv" if self.trees == "variable_free" else "gen_cogsLF.tsv"

    def _slog_gen(self) -> Path | None:
        paths = [find_file(self.folder / place / self._slog_name) for place in SLOG_GEN_FOLDERS]
        return next((path for path in paths if path.exists() and not self.cogs_cases), None)
