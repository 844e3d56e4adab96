"""Wrong predictions, with the words that differ from the target marked."""

from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.table import Table

MOST_FOR_A_METHOD = 300

Marked = list[tuple[str, bool]]
"""Stretches of text, each with whether it differs."""


class Mistake(NamedTuple):
    method: str
    seed: int
    case: str
    source: str
    target: str
    prediction: str

    def marked(self) -> tuple[Marked, Marked]:
        target, prediction = self.target.split(), self.prediction.split()
        edits = Levenshtein.opcodes(target, prediction)
        return (
            [(" ".join(target[e.src_start : e.src_end]), e.tag != "equal") for e in edits if e.tag != "insert"],
            [(" ".join(prediction[e.dest_start : e.dest_end]), e.tag != "equal") for e in edits if e.tag != "delete"],
        )


def mistakes(analysis: Analysis) -> tuple[list[Mistake], Table]:
    """Those of each method's first seed: an even sample for the page, and all of them as a table."""
    sample, everything = [], []
    for method in analysis.methods:
        wrong = [
            Mistake(method.name, run.seed, example.case, *example.texts()[:2], guess)
            for run in method.finished[:1]
            for example, guess, right in analysis.judged(run)
            if not right
        ]
        shown = min(len(wrong), MOST_FOR_A_METHOD)
        sample += [wrong[number * len(wrong) // shown] for number in range(shown)]
        everything += wrong
    judge = analysis.metrics[analysis.judge].title
    caption = f"Predictions on {analysis.set} that are wrong by {judge}, from each method's first seed."
    if len(sample) < len(everything):
        caption += f" An even sample of {len(sample):,} is shown; errors.csv has all {len(everything):,}."
    return sample, Table("errors", "Errors", caption, [name.title() for name in Mistake._fields], everything)
