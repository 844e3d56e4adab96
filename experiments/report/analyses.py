"""What a report is about, and its tables of why methods fail, which Python gets too."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from metacomp.core.errors import MetacompError
from metacomp.experiments.config.building import construct
from metacomp.experiments.config.metrics import MetricChoices
from metacomp.experiments.report.options import ReportOptions
from metacomp.experiments.report.tables.failures import disagreement_table, failure_tables
from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.choosing import choose_baselines, choose_sets
from metacomp.experiments.results.combining import by_data, combined
from metacomp.experiments.results.comparisons import Comparison
from metacomp.experiments.results.diagnosis import Diagnoser
from metacomp.experiments.results.disagreements import can_be_compared, check_pair, named_pair, usual_pair
from metacomp.experiments.results.finding import find_comparisons
from metacomp.experiments.results.rescoring import add_metric

FAILURE_TABLES = ("novelty", "structures", "error_kinds", "disagreements")

log = logging.getLogger(__name__)


class Analyses(NamedTuple):
    comparisons: list[Comparison]
    on_each_data: list[Comparison]
    """Those that share their data are combined here."""
    of: dict[Comparison, Analysis]


def find_analyses(options: ReportOptions, metric_choices: MetricChoices | None = None) -> Analyses:
    comparisons = find_comparisons(options.roots)
    if options.metric:
        for comparison in comparisons:
            add_metric(comparison, options.metric, metric_choices or MetricChoices())
    on_each_data = [parts[0] if len(parts) == 1 else combined(parts) for parts in by_data(comparisons)]
    shown = [*(each for each in on_each_data if each not in comparisons), *comparisons]
    choose_baselines(shown, options.baseline)
    check_pair(shown, options.pair)
    sets = zip(shown, choose_sets(shown, options.set), strict=True)
    analyses = {each: Analysis(each, on, options.metric, options.spread, options.gain) for each, on in sets}
    return Analyses(comparisons, on_each_data, analyses)


def why_methods_fail(analysis: Analysis, options: ReportOptions, diagnoser: Diagnoser) -> tuple[list[Table], str]:
    """The tables, and why some are missing, if they are."""
    tables: list[Table] = []
    causes = []
    try:
        with _quietly():
            tables += failure_tables(diagnoser.diagnose(analysis))
    except MetacompError as error:
        causes.append(f"The tables of why methods fail are left out. {error}")
    if pair := named_pair(analysis.comparison, options.pair) or usual_pair(analysis):
        if can_be_compared(analysis, *pair):
            tables.append(disagreement_table(analysis, *pair))
        else:
            causes.append(f"{pair[0].name} and {pair[1].name} have no predictions for the same examples to compare.")
    return tables, " ".join(causes)


@contextmanager
def _quietly() -> Iterator[None]:
    """The run has said already how its files are read."""
    reading = logging.getLogger("metacomp.datamodules")
    level = reading.level
    reading.setLevel(logging.ERROR)
    try:
        yield
    finally:
        reading.setLevel(level)


def diagnose(*folders: str | Path, **settings: Any) -> dict[str, list[dict[str, Any]]]:
    """The report's tables of why methods fail, by name. `pandas.DataFrame` takes each. Settings are the report's."""
    options = construct(ReportOptions, {"runs": list(folders or ["."]), **settings}, "")
    found, diagnoser = find_analyses(options), Diagnoser(options.data_dir)
    if not found.on_each_data:
        raise MetacompError(f"{options.roots[0]} holds no finished run. Finish one.")
    records: dict[str, list[dict[str, Any]]] = {name: [] for name in FAILURE_TABLES}
    for comparison in found.on_each_data:
        analysis = found.of[comparison]
        tables, cause = why_methods_fail(analysis, options, diagnoser)
        if cause:
            log.warning("%s: %s", comparison.name, cause)
        for table in tables:
            header, *rows = table.values(analysis.spread)
            records[table.name] += [
                {"comparison": comparison.name, **dict(zip(map(str, header), row, strict=True))} for row in rows
            ]
    return records
