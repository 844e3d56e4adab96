"""The rows of the tables of `benchmarks/results/grammar`, whose runs are named TASK-VARIANT-seedN."""

from statistics import fmean, stdev
from typing import Any

Row = dict[str, str]
Runs = dict[str, list[dict[str, Any]]]
"""Each seed's result, by TASK-VARIANT."""

SAMPLED_TASKS = {
    "scan_mcd1": ("SCAN MCD1, small LSTM", "test"),
    "scan_mcd2": ("SCAN MCD2, small LSTM", "test"),
    "scan_mcd3": ("SCAN MCD3, small LSTM", "test"),
    "cogs": ("COGS gen, small Transformer", "gen"),
}
GEOQUERY_SPLITS = {
    "nqg_standard": "Standard",
    "nqg_template_1": "Template",
    "nqg_tmcd_1": "TMCD",
    "nqg_length_1": "Length",
}
GEOQUERY_VARIANTS = {
    "plain": "Small LSTM",
    "parser": "Grammar alone",
    "samples_parser": "Grammar, and the LSTM with samples",
    "renamed": "The same, target symbols renamed",
}
NQG = ["76.8", "61.9", "41.1", "37.4"]  # Shaw et al. 2021.


def _score(results: list[dict[str, Any]], *path: str) -> str:
    """The mean, and with several seeds the standard deviation."""
    scores = []
    for result in results:
        part = result["metrics"]
        for key in path:
            part = part[key]
        scores.append(100 * part["exact_match"])
    if len(scores) > 1:
        return f"{fmean(scores):.1f} ± {stdev(scores):.1f}"
    return f"{scores[0]:.1f}" if scores else "not run"


def samples_table(runs: Runs) -> list[Row]:
    rows = []
    for task, (title, on) in SAMPLED_TASKS.items():
        sampled, plain = runs.get(f"{task}-samples", []), runs.get(f"{task}-plain", [])
        row = {
            "Task and model": title,
            "Seeds without, with": f"{len(plain)}, {len(sampled)}",
            "Without samples": _score(plain, on),
            "With samples": _score(sampled, on),
            "On the sources not sampled": _score(sampled, on, "subsets", "not_among_new"),
        }
        rows.append(row)
    return rows


def geoquery_table(runs: Runs) -> list[Row]:
    rows = []
    for variant, method in GEOQUERY_VARIANTS.items():
        scores = {title: _score(runs.get(f"{split}-{variant}", []), "test") for split, title in GEOQUERY_SPLITS.items()}
        rows.append({"Method": method} | scores)
    return [*rows, {"Method": "Published: NQG, with BERT"} | dict(zip(GEOQUERY_SPLITS.values(), NQG, strict=True))]
