"""The tables of one comparison."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from metacomp.datamodules.datasets.set_names import rest_of, sample_of
from metacomp.experiments.report.tables.costs import cost_table
from metacomp.experiments.report.tables.significance import pairs_table, significance_table
from metacomp.experiments.report.tables.table import Table, best_of_rows
from metacomp.experiments.results.analysis import UNSEEN, Analysis
from metacomp.experiments.results.comparisons import Group
from metacomp.experiments.results.published import published
from metacomp.experiments.results.statistics import SPREADS
from metacomp.experiments.results.values import Cell, Difference
from metacomp.experiments.scoring.execution import target_faults
from metacomp.experiments.scoring.scores import EXACT_MATCH, SUBSET_TITLES


def tables_of(analysis: Analysis, pair: tuple[Group, Group] | None = None) -> Iterator[Table]:
    yield _results(analysis)
    if len(analysis.methods) > 1:
        yield significance_table(analysis)
    if len(analysis.methods) > 2:
        yield pairs_table(analysis)
    yield cost_table(analysis)
    if subsets := _subsets(analysis):
        yield subsets
    if analysis.cases:
        yield _cases(analysis, pair)
    if analysis.comparison.grids:
        yield _tuning(analysis)


def _caption(analysis: Analysis, metric: str, of: str = "", groups: Sequence[Group] = ()) -> str:
    caption = f"{analysis.unit(metric)}{of} for {analysis.task}: the mean over seeds"
    if any(len(group.finished) > 1 for group in groups or analysis.methods):
        caption += f", ± the {SPREADS[analysis.spread]}"
    if not analysis.comparison.complete:
        caption += ". A run that failed or is not finished is missing from its mean, as in 4 of 5 runs"
    return f"{caption}.{analysis.remarks(metric)}"


def _results(analysis: Analysis) -> Table:
    samples = [sample_of(name) for name in analysis.sets if rest_of(name) in analysis.sets]  # The rest tells more.
    sets = [name for name in analysis.sets if name == analysis.set or name not in samples]
    sets += [name for name in analysis.tested_sets if name not in sets]
    others = [
        name for name in analysis.config.get("metric", {}) if name != analysis.metric and name in analysis.metrics
    ]
    header = ["Method", "Runs", *map(analysis.title, sets)]
    header += [f"{analysis.set} {analysis.metrics[name].title}" for name in others]
    rows: list[list[Cell]] = [
        [
            method.name,
            _count(method),
            *(analysis.score(method, name, metric=analysis.metric) for name in sets),
            *(analysis.score(method, analysis.set, metric=name) for name in others),
        ]
        for method in analysis.methods
    ]
    caption = _caption(analysis, analysis.metric)
    if faults := target_faults(analysis.set, analysis.sets.get(analysis.set, {})):
        caption += f" {faults}"
    figures = [published(method.finished[0].config) if method.finished else None for method in analysis.methods]
    first = next(filter(None, figures), None)
    if first and analysis.metric == EXACT_MATCH:
        header.append(f"Published ({first.set})")
        rows = [[*row, figure.score if figure else None] for row, figure in zip(rows, figures, strict=True)]
        caption += f" Published: Conklin et al. 2021, ± the {SPREADS[first.spread]}."
    gaps = "no finished run has this score" + (", or none was published for these settings" if first else "")
    deciding_set = UNSEEN if UNSEEN in sets else analysis.set
    deciding, leaders = 2 + sets.index(deciding_set), analysis.leaders(deciding_set)
    best = {(row, deciding) for row, method in enumerate(analysis.methods) if method in leaders}
    return Table("results", "Results", caption, header, rows, deciding=deciding, best=best, gaps=gaps)


def _subsets(analysis: Analysis) -> Table | None:
    """The sources that a parser took, and those that an augmenter made or did not make."""
    rows: list[list[Cell]] = []
    metric = analysis.metric
    if not any(
        method.values(analysis.set, "subsets", each, metric) for method in analysis.methods for each in SUBSET_TITLES
    ):
        metric = EXACT_MATCH
    for method in analysis.methods:
        totals = method.values(analysis.set, "examples")
        for subset, title in SUBSET_TITLES.items():
            if sizes := method.values(analysis.set, "subsets", subset, "examples"):
                share = fmean(100 * size / totals[seed] for seed, size in sizes.items())
                rows.append(
                    [method.name, title, share, analysis.score(method, analysis.set, "subsets", subset, metric=metric)]
                )
    header = ["Method", "Sources", f"Share of {analysis.set} (%)", analysis.metrics[metric].unit]
    caption = _caption(analysis, metric, f" on parts of {analysis.set}")
    return Table("subsets", "Parsed and augmented sources", caption, header, rows, left=2) if rows else None


def _cases(analysis: Analysis, pair: tuple[Group, Group] | None) -> Table:
    pairs = [pair] if pair else [(analysis.methods[0], method) for method in analysis.methods[1:]]
    has_kinds = any(analysis.cases.values())

    def row(label: str, kind: str, *within: str) -> list[Cell]:
        scores = {
            each: analysis.score(each, analysis.set, *within, metric=analysis.case_metric) for each in analysis.methods
        }
        compared = [(scores[first], scores[second]) for first, second in pairs]
        differences = [Difference(b.mean - a.mean, b.decimals) if a and b else None for a, b in compared]
        return [*([label, kind] if has_kinds else [label]), *scores.values(), *differences]

    rows = [row(f"all {kind}", kind, "groups", kind) for kind in analysis.sets[analysis.set].get("groups", {})]
    rows += [row(case or "(no case)", kind, "cases", case) for case, kind in analysis.cases.items()]
    labels = ["Case", "Kind"] if has_kinds else ["Case"]
    header = [*labels, *(method.name for method in analysis.methods), *(f"{b.name} less {a.name}" for a, b in pairs)]
    caption = _caption(analysis, analysis.case_metric, f" on {analysis.set}")
    return Table(
        "cases",
        "By case",
        caption,
        header,
        rows,
        len(labels),
        best=best_of_rows(rows, analysis.metrics[analysis.case_metric].higher_is_better),
    )


def _tuning(analysis: Analysis) -> Table:
    rows: list[list[Cell]] = [
        [
            grid.method,
            point.name,
            "chosen" if point.name == grid.chosen else "",
            _count(point),
            analysis.score(point, grid.select_on, metric=analysis.tuning_metric(grid)),
        ]
        for grid in analysis.comparison.grids
        for point in grid.points
    ]
    first = analysis.comparison.grids[0]
    caption = _caption(analysis, analysis.tuning_metric(first), " of the tuning runs", first.points)
    for grid in analysis.comparison.grids:
        if analysis.tuning_metric(grid) != analysis.tuning_metric(first):
            caption += f" {grid.method} is tuned by {analysis.unit(analysis.tuning_metric(grid))}."
    caption += " Of equal means, the first is chosen."
    header = ["Method", "Settings", "Choice", "Runs", analysis.title(first.select_on)]
    return Table("tuning", "Tuning", caption, header, rows, left=3)


def _count(group: Group) -> Cell:
    return group.expected if len(group.finished) == group.expected else f"{len(group.finished)} of {group.expected}"
