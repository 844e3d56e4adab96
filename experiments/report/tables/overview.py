"""The table of methods by datasets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from metacomp.experiments.config.keys import without
from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Group
from metacomp.experiments.results.labels import METHOD_GROUPS, differing_choices, label, method_choices
from metacomp.experiments.results.statistics import SPREADS
from metacomp.experiments.results.values import Cell
from metacomp.experiments.store.manifest import describe


def overview(analyses: Sequence[Analysis]) -> Table:
    """A column for each analysis, and a row for each method. But a list, if such a grid would mislead."""
    columns = [dict(zip(_row_names(each, analyses), each.methods, strict=True)) for each in analyses]
    names = list(dict.fromkeys(name for column in columns for name in column))
    is_sparse = 2 * sum(map(len, columns)) < len(names) * len(columns)
    has_namesakes = any(method.own_name not in (None, method.name) for each in analyses for method in each.methods)
    if is_sparse or has_namesakes or _has_two_names(columns):
        return _as_list(analyses)
    rows: list[list[Cell]] = [[name] for name in names]
    best = set()
    for place, (analysis, column) in enumerate(zip(analyses, columns, strict=True), 1):
        for number, (name, row) in enumerate(zip(names, rows, strict=True)):
            row.append(analysis.score(column[name], analysis.set, metric=analysis.metric) if name in column else None)
            if name in column and column[name] in analysis.leaders(analysis.set):
                best.add((number, place))
    titles = [f"{each.task} {each.set}" for each in analyses]
    titles = [f"{title} ({n})" if titles.count(title) > 1 else title for n, title in enumerate(titles, 1)]
    titles_by_kind = defaultdict(list)
    for title, analysis in zip(titles, analyses, strict=True):
        titles_by_kind[f"{analysis.unit()}, ± the {SPREADS[analysis.spread]}"].append(title)
    kinds = [f"{kind}, for {', '.join(each)}." for kind, each in titles_by_kind.items()]
    caption = f"The mean over seeds. {' '.join(kinds)} A row joins the methods of one name, whose settings may differ."
    for title, analysis in zip(titles, analyses, strict=True):
        caption += _leak(analysis, title)
    return Table(
        "overview",
        "Methods by datasets",
        caption,
        ["Method", *titles],
        rows,
        best=best,
        gaps="the method has no finished run on this data",
    )


def _has_two_names(columns: Sequence[Mapping[str, Group]]) -> bool:
    """Whether one method is named in one way on some data, and in another way on other data."""
    names_of = defaultdict(set)
    for column in columns:
        for name, method in column.items():
            if method.finished:
                choices = without(method_choices(method.finished[0].config), ["model"])
                names_of[describe(choices) or name].add(name)
    return any(len(names) > 1 and not any(names <= column.keys() for column in columns) for names in names_of.values())


def _as_list(analyses: Sequence[Analysis]) -> Table:
    rows: list[list[Cell]] = []
    best = set()
    for analysis in analyses:
        data, leaders = f"{analysis.task} {analysis.set}", analysis.leaders(analysis.set)
        unit = f"{analysis.unit()}, ± the {SPREADS[analysis.spread]}"
        for method in analysis.ranked(analysis.set):
            best |= {(len(rows), 3)} if method in leaders else set()
            rows.append([data, method.name, unit, analysis.score(method, analysis.set, metric=analysis.metric)])
    caption = "The mean over seeds, with each dataset's best method first."
    for analysis in analyses:
        caption += _leak(analysis, f"{analysis.task} {analysis.set}")
    return Table(
        "overview", "Methods by datasets", caption, ["Data", "Method", "Measure", "Score"], rows, left=3, best=best
    )


def _row_names(analysis: Analysis, analyses: Sequence[Analysis]) -> list[str]:
    """A study's methods keep their names. Others are named by the choices that differ over all the datasets."""
    configs = [method.runs[0].config for each in analyses for method in each.methods if method.finished]
    unnamed = [config for config in configs if config and not config.get("study")]
    names = []
    for method in analysis.methods:
        config = method.runs[0].config if method.runs else {}
        is_named = not config or config.get("study")
        names.append(method.name if is_named else label(config, differing_choices(config, unnamed, METHOD_GROUPS)))
    pairs = zip(names, analysis.methods, strict=True)
    return [name if names.count(name) == 1 else method.name for name, method in pairs]


def _leak(analysis: Analysis, title: str) -> str:
    return f" {analysis.leak.seen:,} of the sources of {title} were trained on." if analysis.leak.seen else ""
