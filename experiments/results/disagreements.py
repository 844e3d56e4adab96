"""The examples that one of two methods gets right, and the other wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from metacomp.core.errors import MetacompError, suggestion
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Comparison, Group


class Disagreement(NamedTuple):
    right: str
    source: str
    target: str
    prediction: str
    """The wrong one."""
    wrong: str
    case: str


def check_pair(comparisons: Sequence[Comparison], names: Sequence[str] | None) -> None:
    known = {method.name for comparison in comparisons for method in comparison.methods}
    for name in names or []:
        if name not in known:
            raise MetacompError(f"pair: no method is named '{name}'. {suggestion(name, known)}")
    if names and not any(named_pair(comparison, names) for comparison in comparisons):
        raise MetacompError("pair needs two different methods that have finished runs in one comparison. Name others.")


def named_pair(comparison: Comparison, names: Sequence[str] | None) -> tuple[Group, Group] | None:
    found = [
        method
        for name in dict.fromkeys(names or [])
        for method in comparison.methods
        if method.name == name and method.finished
    ]
    return (found[0], found[1]) if len(found) == 2 else None


def usual_pair(analysis: Analysis) -> tuple[Group, Group] | None:
    """The baseline, and the best of the others."""
    baseline = analysis.methods[0]
    others = [method for method in analysis.ranked(analysis.set) if method is not baseline]
    return (baseline, others[0]) if others and baseline.finished else None


def can_be_compared(analysis: Analysis, first: Group, second: Group) -> bool:
    """Whether both have predictions for the same examples."""
    runs = first.finished[0], second.finished[0]
    return all(map(analysis.judged, runs)) and len({run.result.data.get(analysis.set) for run in runs}) == 1


def disagreements(analysis: Analysis, first: Group, second: Group) -> list[Disagreement]:
    """Of each method's first seed."""
    theirs = {example: (guess, is_right) for example, guess, is_right in analysis.judged(second.finished[0])}
    found = []
    for example, guess, is_right in analysis.judged(first.finished[0]):
        if example in theirs and theirs[example][1] != is_right:
            source, target, case = example.texts()
            right, wrong = (first, second) if is_right else (second, first)
            wrong_guess = theirs[example][0] if is_right else guess
            found.append(Disagreement(right.name, source, target, wrong_guess, wrong.name, case))
    return sorted(found, key=lambda each: each.right != first.name)
