"""Wrong predictions, with the words that differ from the target marked."""

from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.spread import evenly_spread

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
        """The target and the prediction, each with the words marked that the other does not have there."""
        target = self.target.split()
        prediction = self.prediction.split()
        marked_target: Marked = []
        marked_prediction: Marked = []
        for edit in Levenshtein.opcodes(target, prediction):
            differs = edit.tag != "equal"
            if edit.tag != "insert":
                marked_target.append((" ".join(target[edit.src_start : edit.src_end]), differs))
            if edit.tag != "delete":
                marked_prediction.append((" ".join(prediction[edit.dest_start : edit.dest_end]), differs))
        return marked_target, marked_prediction


def mistakes(analysis: Analysis) -> tuple[list[Mistake], list[Mistake], str]:
    """The mistakes of each method's first seed: an evenly spaced sample, all of them, and a caption."""
    sample: list[Mistake] = []
    everything: list[Mistake] = []
    unlisted = []
    for method in analysis.methods:
        if not method.finished:
            continue
        run = method.finished[0]
        wrong = []
        judged = analysis.judged(run)
        if not judged:
            unlisted.append(method.name)
        for example, prediction, is_right in judged:
            if not is_right:
                source, target, case = example.texts()
                wrong.append(Mistake(method.name, run.seed, case, source, target, prediction))
        sample += evenly_spread(wrong, MOST_FOR_A_METHOD)
        everything += wrong
    judge = analysis.metrics[analysis.judge].title
    caption = f"Predictions on {analysis.set} that are wrong by {judge}, from each method's first seed."
    if unlisted:
        caption += (
            f" None are listed for {', '.join(unlisted)}, because the run's folder has no predictions for this set."
        )
    elif not everything:
        caption += " There are none."
    if len(sample) < len(everything):
        caption += (
            f" An even sample of {len(sample):,} is shown and searched; the CSV file has all {len(everything):,}."
        )
    return sample, everything, caption
