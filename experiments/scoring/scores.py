"""Predicting evaluation sets, and scoring them overall and by case."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import fmean
from typing import Any

from metacomp.core.errors import BadSettings
from metacomp.datamodules.example import Example, check_length
from metacomp.experiments.scoring.base import Measurement, Metric, PredictedSet, Verdict
from metacomp.experiments.scoring.metrics import ExactMatch
from metacomp.lightning_modules.predictor import Predictor, Search, ranked_predictions

EXACT_MATCH = "exact_match"
"""Every set is scored by it, whichever other metrics are named."""

PARSED, AMONG_NEW, NOT_AMONG_NEW = "parsed", "among_new", "not_among_new"
SUBSET_TITLES = {
    PARSED: "parsed",
    AMONG_NEW: "among the new examples",
    NOT_AMONG_NEW: "not among the new examples",
}

RESERVED_NAMES = ("examples", "cases", "groups", "subsets", "signatures")
"""These stand beside the metrics' names in a set's scores."""


@dataclass(frozen=True)
class ScoredSet:
    examples: Sequence[Example]
    predictions: Sequence[str]
    verdicts: Mapping[str, Sequence[Verdict]] = field(default_factory=dict)
    """For each metric that has them."""
    subsets: Mapping[str, Sequence[bool]] = field(default_factory=dict)
    """For each subset that is scored apart, which examples are in it."""
    scores: dict[str, Any] = field(default_factory=dict)
    """As `result.json` holds them."""

    def judge(self, metric: str) -> str:
        """The metric that says which predictions are right: this one, if its verdicts are True and False."""
        verdicts = self.verdicts.get(metric)
        return metric if verdicts and all(isinstance(verdict, bool) for verdict in verdicts) else EXACT_MATCH

    def judged(self, metric: str) -> list[tuple[Example, str, bool]]:
        """Each example with its prediction, and whether that is right."""
        verdicts = self.verdicts.get(self.judge(metric)) or map(ExactMatch().verdict, self.examples, self.predictions)
        return list(zip(self.examples, self.predictions, map(bool, verdicts), strict=True))


def with_exact_match(metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    return {EXACT_MATCH: ExactMatch(), **metrics}


def check_sources(predictor: Predictor, sets: Mapping[str, Sequence[Example]]) -> None:
    for examples in sets.values():
        for example in examples:
            check_length(predictor.tokens(example.source), f"{example.origin}: the source")


def predict_sets(predictor: Predictor, sets: Mapping[str, Sequence[Example]], search: Search) -> dict[str, list[str]]:
    """The best prediction for each example. The sets are predicted together, as they may share sources."""
    sources = [example.source for examples in sets.values() for example in examples]
    ranked = dict(zip(sources, ranked_predictions(predictor, sources, search.for_best(1)), strict=True))
    return {name: [ranked[example.source][0].text for example in examples] for name, examples in sets.items()}


def parsed_subset(predictor: Predictor, examples: Sequence[Example]) -> dict[str, Sequence[bool]]:
    """Nothing, unless the predictor is a parser or has one."""
    parsed = [predictor.parses(example.source) for example in examples]
    return {} if None in parsed else {PARSED: list(map(bool, parsed))}


def measure(name: str, metric: Metric, predicted: PredictedSet) -> Measurement:
    measured = metric.measure(predicted)
    if not math.isfinite(measured.score):
        raise BadSettings(f"The metric {name} gave {measured.score}. Make it return a finite number.")
    return measured


def score_set(
    predicted: PredictedSet,
    metrics: Mapping[str, Metric],
    case_groups: Mapping[str, Sequence[str]],
    subsets: Mapping[str, Sequence[bool]] | None = None,
) -> ScoredSet:
    scores: dict[str, Any] = {"examples": len(predicted.examples)}
    verdicts = {}
    for name, metric in with_exact_match(metrics).items():
        measured = measure(name, metric, predicted)
        scores |= {name: measured.score, **measured.counts}
        if measured.signature:
            scores.setdefault("signatures", {})[name] = measured.signature
        if measured.verdicts is not None:
            verdicts[name] = measured.verdicts

    def score_rows(rows: Sequence[int]) -> dict[str, float]:
        examples = [predicted.examples[row] for row in rows]
        predictions = [predicted.predictions[row] for row in rows]
        part = {name: fmean(each[row] for row in rows) for name, each in verdicts.items()}
        for name, metric in metrics.items():
            if type(metric).score is not Metric.score:  # Its score is not the mean of its verdicts.
                part[name] = measure(name, metric, replace(predicted, examples=examples, predictions=predictions)).score
        return part | {"examples": len(rows)}

    rows_of_case: dict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(predicted.examples):
        rows_of_case[example.case].append(row)
    if len(rows_of_case) > 1:
        scores["cases"] = {case: score_rows(rows_of_case[case]) for case in sorted(rows_of_case)}
        for group, cases in case_groups.items():
            if rows := [row for case in cases for row in rows_of_case.get(case, [])]:
                scores.setdefault("groups", {})[group] = score_rows(rows)
    for subset, is_member in (subsets or {}).items():
        rows = list(compress(range(len(is_member)), is_member))
        scores.setdefault("subsets", {})[subset] = score_rows(rows) if rows else {"examples": 0}
    return ScoredSet(predicted.examples, predicted.predictions, verdicts, subsets or {}, scores)
