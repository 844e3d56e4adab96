"""The tables of tests: each method against the baseline, and each pair of methods."""

from dataclasses import replace

from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.contrasts import against_baseline, all_pairs
from metacomp.experiments.results.statistics import LEVEL
from metacomp.experiments.results.values import Cell

DECIDING = "p (Welch)"
DECIDES = f"Welch's t-test decides, at {LEVEL}"
GAPS = (
    "a t-test needs two runs of each method and some spread, and the paired one two seeds that both have. "
    "The bootstrap needs the predictions, and a metric that scores each example"
)


def _table(
    analysis: Analysis, name: str, title: str, second: str, subject: str, tests: list[int], rows: list[list[Cell]]
) -> Table:
    gain = f"{analysis.gain:g}"
    header = ["Method", second, "Difference", DECIDING, "p (paired by seed)", "Pairs", "95% interval"]
    header += ["p (bootstrap)", "Bootstrap interval", f"Seeds to detect {gain}"]
    caption = f"{analysis.unit()} for {analysis.task}, {subject}. The tests are two-sided"
    if max(tests) > 1:
        count = (
            f"{max(tests)} comparisons" if len(set(tests)) == 1 else "the methods that have a score on the row's set"
        )
        caption += f", and their p-values have Holm's correction for {count}"
    caption += (
        ". Pairs are the seeds that both have. The bootstrap resamples seeds and examples. "
        f"Seeds to detect are those that would find a true gain of {gain} four times in five."
    )
    if any(len(method.finished) == 1 for method in analysis.methods):
        caption += " For a method with one run, the bootstrap knows nothing of the luck of seeds, and is far too sure."
    caption += analysis.remarks(analysis.metric)
    return Table(name, title, caption, header, rows, left=2, deciding=header.index(DECIDING), gaps=GAPS)


def significance_table(analysis: Analysis) -> Table:
    by_set = {name: against_baseline(analysis, name) for name in analysis.tested_sets}
    rows: list[list[Cell]] = [
        [each.method.name, analysis.title(name), *each.cells()] for name in by_set for each in by_set[name]
    ]
    subject = f"against {analysis.methods[0].name}. {DECIDES}"
    tests = [contrasts[0].tests for contrasts in by_set.values()]
    return _table(analysis, "significance", "Significance", "Set", subject, tests, rows)


def pairs_table(analysis: Analysis) -> Table:
    contrasts = all_pairs(analysis, analysis.set)
    rows: list[list[Cell]] = [[each.method.name, each.other.name, *each.cells()] for each in contrasts]
    subject = f"on {analysis.set}. Against the baseline, the table above decides, which corrects for fewer comparisons"
    table = _table(analysis, "pairs", "Every pair", "Against", subject, [contrasts[0].tests], rows)
    return replace(table, deciding=None)
