"""Each method against the baseline, each pair of methods, and the verdict in a sentence."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from metacomp.datamodules.datasets.set_names import rest_of
from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.bootstrap import Bootstrap, bootstrap
from metacomp.experiments.report.runs import Group
from metacomp.experiments.report.statistics import LEVEL, holm, paired, seeds_needed, welch, welch_interval
from metacomp.experiments.report.table import Cell, Difference, Interval, PValue, Table, show

DECIDING = "p (Welch)"
DECIDES = f"Welch's t-test decides, at {LEVEL}"
GAPS = (
    "a t-test needs two runs of each method and some spread, and the paired one two seeds that both have. "
    "The bootstrap needs the predictions, and a metric that scores each example"
)


class Contrast(NamedTuple):
    """One method less another. The p-values have Holm's correction, and the intervals none."""

    method: Group
    other: Group
    difference: Difference | None
    interval: Interval | None
    by_welch: float | None
    by_pairs: float | None
    by_bootstrap: float | None
    bootstrap_interval: Interval | None
    shared_seeds: int
    seeds_needed: int | None

    def cells(self) -> list[Cell]:
        welch_p, paired_p, bootstrap_p = (
            None if p is None else PValue(p) for p in (self.by_welch, self.by_pairs, self.by_bootstrap)
        )
        t_tests = [self.difference, welch_p, paired_p, self.shared_seeds, self.interval]
        return [*t_tests, bootstrap_p, self.bootstrap_interval, self.seeds_needed]


def contrasts(analysis: Analysis, pairs: Sequence[tuple[Group, Group]], set_name: str) -> list[Contrast]:
    """One family of tests."""
    decimals = analysis.metrics[analysis.metric].decimals
    scores = [(analysis.scores(method, set_name), analysis.scores(other, set_name)) for method, other in pairs]
    resampled = [_bootstrap(analysis, *pair, set_name) for pair in pairs]
    by_welch = holm([welch(a, b) for a, b in scores])
    by_pairs = holm([paired(a, b) for a, b in scores])
    by_bootstrap = holm([each.p if each else None for each in resampled])
    found = []
    for number, ((a, b), ends) in enumerate(zip(scores, resampled, strict=True)):
        interval = welch_interval(a, b)
        contrast = Contrast(
            *pairs[number],
            difference=Difference(fmean(a.values()) - fmean(b.values()), decimals) if a and b else None,
            interval=Interval(*interval, decimals) if interval else None,
            by_welch=by_welch[number],
            by_pairs=by_pairs[number],
            by_bootstrap=by_bootstrap[number],
            bootstrap_interval=Interval(ends.low, ends.high, decimals) if ends else None,
            shared_seeds=len(a.keys() & b.keys()),
            seeds_needed=seeds_needed(a, b, analysis.gain, LEVEL / len(pairs)),
        )
        found.append(contrast)
    return found


def _bootstrap(analysis: Analysis, method: Group, other: Group, set_name: str) -> Bootstrap | None:
    checksums = {run.result["data"].get(set_name) for run in [*method.finished, *other.finished]}
    a, b = analysis.verdicts(method, set_name), analysis.verdicts(other, set_name)
    return bootstrap(a, b) if a and b and len(checksums) == 1 else None


def _against_baseline(analysis: Analysis, set_name: str) -> list[Contrast]:
    baseline, *methods = analysis.methods
    return contrasts(analysis, [(method, baseline) for method in methods], set_name)


def _all_pairs(analysis: Analysis) -> list[Contrast]:
    return contrasts(analysis, [(later, earlier) for earlier, later in combinations(analysis.methods, 2)], analysis.set)


def _table(
    analysis: Analysis, name: str, title: str, second: str, subject: str, tests: int, rows: list[list[Cell]]
) -> Table:
    gain = f"{analysis.gain:g}"
    header = ["Method", second, "Difference", DECIDING, "p (paired by seed)", "Pairs", "95% interval"]
    header += ["p (bootstrap)", "Bootstrap interval", f"Seeds to detect {gain}"]
    caption = f"{analysis.unit()} for {analysis.task}, {subject}. {DECIDES}. The tests are two-sided"
    if tests > 1:
        caption += f", and their p-values have Holm's correction for {tests} comparisons"
    caption += (
        ". Pairs are the seeds that both have. The bootstrap resamples seeds and examples. "
        f"The last column is the number of seeds that would find a true gain of {gain} four times in five."
    )
    caption += analysis.remarks(analysis.metric)
    return Table(name, title, caption, header, rows, left=2, deciding=header.index(DECIDING), gaps=GAPS)


def significance_table(analysis: Analysis) -> Table:
    names = [name for name in (analysis.set, rest_of(analysis.set)) if name == analysis.set or name in analysis.sets]
    rows: list[list[Cell]] = [
        [each.method.name, analysis.title(name), *each.cells()]
        for name in names
        for each in _against_baseline(analysis, name)
    ]
    subject = f"against {analysis.methods[0].name}"
    return _table(analysis, "significance", "Significance", "Set", subject, len(analysis.methods) - 1, rows)


def pairs_table(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [[each.method.name, each.other.name, *each.cells()] for each in _all_pairs(analysis)]
    return _table(analysis, "pairs", "Every pair", "Against", f"on {analysis.set}", len(rows), rows)


def verdict(analysis: Analysis) -> str:
    """Which method leads on which set, by how much, and whether that is significant."""
    ranked, leaders, baseline = analysis.ranked, analysis.leaders, analysis.methods[0]
    if not ranked:
        return "No run has finished, so there is no verdict yet."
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

    tests = {each.method.name: each for each in _against_baseline(analysis, analysis.set)}
    if leader is baseline:
        return f"{text}, and is the baseline. Its lead over {ranked[1].name} {_judgement(tests[ranked[1].name])}"
    text += f". The lead over the baseline, {baseline.name}, {_judgement(tests[leader.name])}"
    if len(leaders) == 1 and ranked[1] is not baseline and len(leader.finished) > 1:
        both = {leader.name, ranked[1].name}
        [closest] = [each for each in _all_pairs(analysis) if {each.method.name, each.other.name} == both]
        text += f" The lead over the next best, {ranked[1].name}, {_judgement(closest)}"
    return text


def _judgement(contrast: Contrast) -> str:
    if contrast.difference is None:
        return "is not known, as that has no score on this set."
    size = f"is {abs(contrast.difference.value):.{contrast.difference.decimals}f}"
    if contrast.by_welch is not None:
        outcome = "significant" if contrast.by_welch < LEVEL else "not significant"
        return f"{size}, which is {outcome} (Welch's t-test, {_p(contrast.by_welch)})."
    text = f"{size}, which cannot be called significant: Welch's t-test needs two runs of each, and some spread."
    return text if contrast.by_bootstrap is None else f"{text} The bootstrap gives {_p(contrast.by_bootstrap)}."


def _p(value: float) -> str:
    shown = show(PValue(value))
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"
