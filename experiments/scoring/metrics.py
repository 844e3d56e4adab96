"""Scores of predictions against the raw targets."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from sacrebleu.metrics import BLEU, CHRF

from metacomp.datamodules.example import Example
from metacomp.experiments.scoring.execution import execution_accuracy

Metric = Literal["exact_match", "execution", "bleu", "tokenised_bleu", "chrf"]

CORPUS_METRICS: dict[str, Callable[[], BLEU | CHRF]] = {
    "bleu": lambda: BLEU(force=True),
    "tokenised_bleu": lambda: BLEU(tokenize="none", smooth_method="none", force=True),  # As multi-bleu.perl.
    "chrf": CHRF,
}


def score(
    examples: Sequence[Example],
    predictions: Sequence[str],
    metrics: Sequence[Metric] = (),
    case_groups: Mapping[str, Sequence[str]] | None = None,
    database: bytes | None = None,
) -> dict[str, Any]:
    """Exact match, overall and by case, and whichever other metrics are named."""
    targets = [" ".join(example.target) for example in examples]
    right = [prediction == target for prediction, target in zip(predictions, targets, strict=True)]
    scores = _accuracy(right)

    by_case: dict[str, list[bool]] = {}
    for example, is_right in zip(examples, right, strict=True):
        by_case.setdefault(example.case, []).append(is_right)
    if len(by_case) > 1:
        scores["cases"] = {case: _accuracy(by_case[case]) for case in sorted(by_case)}
        groups = {
            name: [r for case in cases for r in by_case.get(case, [])] for name, cases in (case_groups or {}).items()
        }
        if any(groups.values()):
            scores["groups"] = {name: _accuracy(members) for name, members in groups.items() if members}

    for name in metrics:
        if name in CORPUS_METRICS:
            metric = CORPUS_METRICS[name]()
            scores[name] = metric.corpus_score(list(predictions), [targets]).score  # One stream of references.
            scores.setdefault("signatures", {})[name] = str(metric.get_signature())
        elif name == "execution" and database is not None:
            scores |= execution_accuracy(predictions, targets, database)
    return scores


def _accuracy(right: Sequence[bool]) -> dict[str, Any]:
    return {"exact_match": sum(right) / len(right), "examples": len(right)}
