"""The tables that say why the methods fail."""

from collections.abc import Iterator, Sequence

from metacomp.experiments.report.tables.table import Table, best_of_rows
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Group
from metacomp.experiments.results.diagnosis import MOST_ERRORS_READ, Diagnosis
from metacomp.experiments.results.disagreements import Disagreement, disagreements
from metacomp.experiments.results.error_kinds import KINDS
from metacomp.experiments.results.statistics import SPREADS, estimate
from metacomp.experiments.results.values import Cell, Count, Score

STRUCTURES_SHOWN = 15
DISAGREEMENTS_SHOWN = 20


def failure_tables(diagnosis: Diagnosis) -> Iterator[Table]:
    analysis, names = diagnosis.analysis, [method.name for method in diagnosis.runs]
    unit = f"{analysis.metrics[analysis.judge].title} (%) on {analysis.set}"
    if any(len(runs) > 1 for runs in diagnosis.runs.values()):
        unit += f", ± the {SPREADS[analysis.spread]} over seeds"

    if left_out := [each.name for each in analysis.methods if each.finished and each not in diagnosis.runs]:
        unit += f" (without {', '.join(left_out)}, for lack of predictions on the same data)"

    def scores(rows: Sequence[int]) -> list[Cell]:
        summaries = [estimate(diagnosis.scores(method, rows), analysis.spread) for method in diagnosis.runs]
        return [Count(len(rows)), *(summary and Score(*summary) for summary in summaries)]

    caption = f"{unit}, by what an example has that train lacks. An example may count in several rows. "
    caption += "A known word in a new role counts as nothing."
    rows = [[kind, *scores(own)] for kind, own in diagnosis.rows_by_novelty.items()]
    yield Table(
        "novelty", "By what is new", caption, ["What is new", "Examples", *names], rows, best=best_of_rows(rows)
    )

    rows = [
        [name, diagnosis.shortest(own).texts()[0], *scores(own)] for name, own in diagnosis.rows_by_structure.items()
    ]
    if rows:
        caption = (
            f"{unit}, on the examples with a piece of tree that train lacks. Those with the most wrong answers come "
            "first. _ stands for copied words."
        )
        header = ["Structure", "Shortest source", "Examples", *names]
        yield Table(
            "structures",
            "Unseen structures",
            caption,
            header,
            rows,
            left=2,
            best=best_of_rows(rows),
            most_shown=STRUCTURES_SHOWN,
        )

    counts = [diagnosis.error_kinds(method) for method in diagnosis.runs]
    if any(counts):
        rows = [[kind, *(100 * own[kind] / own.total() if own else None for own in counts)] for kind in KINDS]
        caption = (
            f"The percentage of each method's wrong answers on {analysis.set}, by the first kind that fits. "
            f"Of more than {MOST_ERRORS_READ:,}, an even sample is read."
        )
        yield Table(
            "error_kinds", "Errors by kind", caption, ["Kind", *names], rows, gaps="the method has no wrong answer"
        )


def disagreement_table(analysis: Analysis, first: Group, second: Group) -> Table:
    found = disagreements(analysis, first, second)
    of_first = sum(each.right == first.name for each in found)
    caption = (
        f"On {analysis.set}, with each one's first seed, {of_first:,} examples are right only for {first.name}, and "
        f"{len(found) - of_first:,} only for {second.name}. The setting pair=[A,B] chooses the two."
    )
    both_in_turn = [*zip(found[:of_first], found[of_first:], strict=False)]
    rows = [each for pair in both_in_turn for each in pair]
    rows += found[len(both_in_turn) : of_first] + found[of_first + len(both_in_turn) :]
    header = [name.title() for name in Disagreement._fields]
    title = f"Where {first.name} and {second.name} differ"
    return Table("disagreements", title, caption, header, rows, left=len(header), most_shown=DISAGREEMENTS_SHOWN)
