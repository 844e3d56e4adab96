"""The report's opening: which method leads on which set, by how much, and whether that is significant."""

from statistics import fmean

from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.caveats import runs_are_unlike
from metacomp.experiments.report.fairness import unfairness
from metacomp.experiments.report.significance import Contrast, against_baseline, all_pairs
from metacomp.experiments.report.statistics import LEVEL
from metacomp.experiments.report.table import PValue, show


def verdict(analysis: Analysis) -> str:
    if not analysis.ranked:
        return "No run has finished, so there is no verdict yet."
    text = _lead(analysis)
    if not analysis.comparison.complete:
        text += " Some runs failed or are not finished."
    if unfairness(analysis) or runs_are_unlike(analysis.comparison):
        text += " The comparison may not be fair: see the warnings."
    return text


def _lead(analysis: Analysis) -> str:
    ranked, leaders, baseline = analysis.ranked, analysis.leaders, analysis.methods[0]
    leader, metric = leaders[0], analysis.metrics[analysis.metric]
    mean = f"{fmean(analysis.scores(leader, analysis.set).values()):.{metric.decimals}f}"
    score = f"{mean}{'%' if metric.scale == 100 else ''} ({metric.title})"
    if len(ranked) == 1:
        return f"{leader.name} scores {score} on {analysis.set}. No other method has a score to compare."
    if len(leaders) > 1:
        text = f"{' and '.join(each.name for each in leaders)} share the lead on {analysis.set} with {score}"
    else:
        text = f"{leader.name} leads on {analysis.set} with {score}"
    if baseline in leaders and len(leaders) > 1:
        return f"{text}, so no method beats the baseline."

    tests = {each.method: each for each in against_baseline(analysis, analysis.set)}
    second = ranked[1]
    if leader is baseline:
        return f"{text}, and is the baseline. Its lead over {second.name} {_judgement(tests[second])}"
    text += f". The lead over the baseline, {baseline.name}, {_judgement(tests[leader])}"
    if len(leaders) == 1 and second is not baseline and len(leader.finished) > 1:
        [closest] = [each for each in all_pairs(analysis) if {each.method, each.other} == {leader, second}]
        text += f" The lead over the next best, {second.name}, {_judgement(closest, ' corrected for all pairs')}"
    return text


def _judgement(contrast: Contrast, correction: str = "") -> str:
    if contrast.difference is None:
        return "is not known, as that has no score on this set."
    size = f"is {abs(contrast.difference.value):.{contrast.difference.decimals}f}"
    if contrast.by_welch is None:
        return f"{size}, which cannot be tested: Welch's t-test needs two runs of each, and some spread."
    outcome, p = "significant" if contrast.by_welch < LEVEL else "not significant", show(PValue(contrast.by_welch))
    return f"{size}, which is {outcome} (Welch's t-test{correction}, p {p if p.startswith('<') else f'= {p}'})."
