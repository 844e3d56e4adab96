"""The report's opening: which method leads on which set, by how much, and whether that is significant."""

from statistics import fmean

from metacomp.experiments.results.analysis import UNSEEN, Analysis
from metacomp.experiments.results.caveats import FEWEST_SEEDS, runs_are_unlike
from metacomp.experiments.results.contrasts import Contrast, against_baseline, all_pairs
from metacomp.experiments.results.fairness import unfairness
from metacomp.experiments.results.statistics import LEVEL
from metacomp.experiments.results.values import PValue, show


def verdict(analysis: Analysis) -> str:
    if not analysis.ranked(analysis.set):
        return "No run has finished, so there is no verdict yet."
    text = _with_leaks(analysis)
    if not analysis.comparison.complete:
        text += " Some runs failed or are not finished."
    if unfairness(analysis) or runs_are_unlike(analysis.comparison):
        text += " The comparison may not be fair: see the warnings."
    return text


def _with_leaks(analysis: Analysis) -> str:
    """Where sources were trained on, only a lead on the others is tested."""
    leak, name = analysis.leak, analysis.set
    if not leak.seen:
        text = _lead(analysis, name, name)
    else:
        total = leak.seen + leak.unseen
        text = f"{_standing(analysis, name, name)}. "
        text += f"But {leak.seen:,} of its {total:,} sources were trained on: {', and '.join(leak.causes)}. "
        if not leak.unseen:
            text += "That leaves 0 sources that no method trained on, so this says nothing of generalisation."
        elif analysis.ranked(UNSEEN):
            text += _lead(analysis, UNSEEN, f"the {leak.unseen:,} sources that no method trained on")
        else:
            text += f"The score on the other {leak.unseen:,} cannot be computed from the stored predictions."
    if leak.not_known_for:
        text += f" How much of {name} was trained on is not fully recorded for {', '.join(leak.not_known_for)}."
    return text


def _standing(analysis: Analysis, set_name: str, title: str) -> str:
    leaders, metric = analysis.leaders(set_name), analysis.metrics[analysis.metric]
    mean = f"{fmean(analysis.scores(leaders[0], set_name).values()):.{metric.decimals}f}"
    score = f"{mean}{'%' if metric.scale == 100 else ''} ({metric.title})"
    if len(analysis.ranked(set_name)) == 1:
        return f"{leaders[0].name} scores {score} on {title}"
    if len(leaders) > 1:
        *others, last = (each.name for each in leaders)
        return f"{', '.join(others)} and {last} share the lead on {title} with {score}"
    return f"{leaders[0].name} leads on {title} with {score}"


def _lead(analysis: Analysis, set_name: str, title: str) -> str:
    ranked, leaders, baseline = analysis.ranked(set_name), analysis.leaders(set_name), analysis.methods[0]
    leader, text = leaders[0], _standing(analysis, set_name, title)
    if len(ranked) == 1:
        return f"{text}. No other method has a score to compare."
    if baseline in leaders and len(leaders) > 1:
        return f"{text}, so no method beats the baseline."
    tests = {each.method: each for each in against_baseline(analysis, set_name)}
    second = ranked[1]
    if leader is baseline:
        return f"{text}, and is the baseline. Its lead over {second.name} {_judgement(tests[second])}"
    text += f". The lead over the baseline, {baseline.name}, {_judgement(tests[leader])}"
    if len(leaders) == 1 and second is not baseline and len(leader.finished) > 1:
        [closest] = [each for each in all_pairs(analysis, set_name) if {each.method, each.other} == {leader, second}]
        text += f" The lead over the next best, {second.name}, {_judgement(closest, 'pairs')}"
    return text


def _judgement(contrast: Contrast, family: str = "methods") -> str:
    if contrast.difference is None:
        return "is not known, as that has no score on this set."
    size = f"is {abs(contrast.difference.value):.{contrast.difference.decimals}f}"
    if contrast.by_welch is None:
        return f"{size}, which cannot be tested: Welch's t-test needs two runs of each, and some spread."
    if contrast.fewest_seeds < FEWEST_SEEDS:
        return f"{size}, and two seeds are too few to say whether that is chance."
    correction = f", corrected for {contrast.tests} {family}" if contrast.tests > 1 else ""
    outcome, p = "significant" if contrast.by_welch < LEVEL else "not significant", show(PValue(contrast.by_welch))
    return f"{size}, which is {outcome} (Welch's t-test{correction}, p {p if p.startswith('<') else f'= {p}'})."
