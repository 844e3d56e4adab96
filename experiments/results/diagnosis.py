"""Why the methods of a comparison fail. It needs their training set, which a run folder does not hold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from metacomp.core.errors import MetacompError
from metacomp.datamodules.example import Example
from metacomp.datamodules.splits.novelty import KINDS, Familiar
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import FinishedRun, Group
from metacomp.experiments.results.error_kinds import error_kind
from metacomp.experiments.results.spread import evenly_spread
from metacomp.experiments.store.stored_data import training_set_of

MOST_ERRORS_READ = 1_000
OF_TRANSLATION = ("bleu", "tokenised_bleu", "chrf")


class Diagnosis:
    """Of the runs that were scored on the same examples as the first."""

    def __init__(self, analysis: Analysis, first: FinishedRun, familiar: Familiar) -> None:
        self.analysis, self.familiar = analysis, familiar
        self.examples = [example for example, *_ in analysis.judged(first)]
        runs = {method: [run for run in method.finished if self._is_alike(run, first)] for method in analysis.methods}
        self.runs = {method: own for method, own in runs.items() if own}
        self.right = {
            method: np.array([[is_right for *_, is_right in analysis.judged(run)] for run in own])
            for method, own in self.runs.items()
        }
        """(runs, examples)."""

    def _is_alike(self, run: FinishedRun, first: FinishedRun) -> bool:
        same_data = all(
            run.result.data.get(name) == first.result.data.get(name) for name in ("train", self.analysis.set)
        )
        return same_data and len(self.analysis.judged(run)) == len(self.examples)

    @cached_property
    def _rows(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        by_kind: dict[str, list[int]] = {kind: [] for kind in KINDS}
        by_structure = defaultdict(list)
        for row, example in enumerate(self.examples):
            kinds, structures = self.familiar.novelty(example)
            for kind in kinds:
                by_kind[kind].append(row)
            for structure in structures:
                by_structure[structure].append(row)
        return by_kind, by_structure

    @property
    def rows_by_novelty(self) -> dict[str, list[int]]:
        return {kind: rows for kind, rows in self._rows[0].items() if rows}

    @property
    def rows_by_structure(self) -> dict[str, list[int]]:
        """The unseen structures, by the wrong answers that they have, as a mean over the methods."""
        wrong = 1 - np.mean([right.mean(0) for right in self.right.values()], 0)
        return dict(sorted(self._rows[1].items(), key=lambda item: (-wrong[item[1]].sum(), item[0])))

    def scores(self, method: Group, rows: Sequence[int]) -> list[float]:
        """Each run's percentage of right answers."""
        return (100 * self.right[method][:, rows].mean(1)).tolist()

    def error_kinds(self, method: Group) -> Counter[str]:
        """Of an even sample of the wrong answers of all its runs."""
        wrong = [
            (example, guess)
            for run in self.runs[method]
            for example, guess, is_right in self.analysis.judged(run)
            if not is_right
        ]
        sample = evenly_spread(wrong, MOST_ERRORS_READ)
        return Counter(error_kind(example, guess, self.familiar.outliner) for example, guess in sample)

    def shortest(self, rows: Sequence[int]) -> Example:
        return min((self.examples[row] for row in rows), key=lambda example: len(example.source))


class Diagnoser:
    """It reads each training set once."""

    def __init__(self, data_dir: Path | None) -> None:
        self.data_dir = data_dir
        self._familiar: dict[tuple[str | None, str | None], Familiar] = {}

    def diagnose(self, analysis: Analysis) -> Diagnosis:
        run = next((run for run in analysis.comparison.finished if analysis.judged(run)), None)
        if run is None:
            raise MetacompError(f"No run has predictions for {analysis.set}.")
        checksum, trees = key = run.result.data.get("train"), run.config["dataset"].get("trees")
        if not trees and analysis.deciding_metric in OF_TRANSLATION:
            raise MetacompError(f"They judge by exact match, which says little beside {analysis.deciding_metric}.")
        if key not in self._familiar:
            self._familiar[key] = Familiar(training_set_of(run.config, checksum, self.data_dir), trees)
        return Diagnosis(analysis, run, self._familiar[key])
