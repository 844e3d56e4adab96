"""The report's files."""

import base64
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import jinja2

from metacomp.core.errors import MetacompError
from metacomp.core.files import digest, write_text
from metacomp.experiments.config.metrics import MetricChoices
from metacomp.experiments.console import print_table, results
from metacomp.experiments.report.analyses import FAILURE_TABLES, find_analyses, why_methods_fail
from metacomp.experiments.report.figures.saving import Picture, font_warnings, save_figures
from metacomp.experiments.report.options import ReportOptions
from metacomp.experiments.report.tables.overview import overview
from metacomp.experiments.report.tables.scores import tables_of
from metacomp.experiments.report.tables.table import Table
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.caveats import caveats
from metacomp.experiments.results.choosing import best_run
from metacomp.experiments.results.diagnosis import Diagnoser
from metacomp.experiments.results.disagreements import named_pair
from metacomp.experiments.results.fairness import doubtful_choices, unfairness
from metacomp.experiments.results.mistakes import Mistake, mistakes
from metacomp.experiments.results.values import number, show
from metacomp.experiments.results.verdict import verdict

PAGE_MARK = b'<link rel="icon" href="data:,">'
"""The page of every release has this line."""
PRINTED = ("overview", "results", "significance", "costs")

log = logging.getLogger(__name__)


@dataclass
class Report:
    complete: bool
    """Whether every run has finished."""
    tables: list[Table] = field(default_factory=list)
    pictures: dict[str, Path] = field(default_factory=dict)


def write_report(options: ReportOptions, metric_choices: MetricChoices | None = None) -> Report:
    comparisons, on_each_data, analyses = find_analyses(options, metric_choices)
    wholes, shown, roots = [each for each in on_each_data if each not in comparisons], list(analyses), options.roots
    folder = options.output_dir or roots[0] / "report"
    _check_replaceable(folder)
    report = Report(complete=all(comparison.complete for comparison in comparisons))

    across = None
    if len(on_each_data) > 1:
        across = overview([analyses[each] for each in on_each_data])
        _write_table(across, folder, "", f"{digest([each.mark for each in on_each_data])[:6]}:", "spread", report)
    numbers = {each: f"all{place}" for place, each in enumerate(wholes, 1)}
    numbers |= {each: str(place) for place, each in enumerate(comparisons, 1)}
    prefixes = [re.sub(r"\W+", "_", f"{numbers[each]}_{each.name[:60]}_") if len(shown) > 1 else "" for each in shown]
    pictures = save_figures(list(analyses.values()), prefixes, folder / "figures")
    sections, diagnoser = [], Diagnoser(options.data_dir)
    for analysis, prefix, its_pictures in zip(analyses.values(), prefixes, pictures, strict=True):
        if prefix:
            results.print(f"== {analysis.comparison.name} ==\n")
        tables, not_diagnosed = _tables(analysis, options, diagnoser, folder, prefix)
        sections.append(
            _write_section(analysis, tables, its_pictures, folder, prefix, report) | {"not_diagnosed": not_diagnosed}
        )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(show=show, number=number)
    write_text(folder / "index.html", environment.get_template("page.html").render(sections=sections, overview=across))
    results.print(f"The report is {folder / 'index.html'}, with tables/ and figures/ beside it.")
    return report


def _tables(
    analysis: Analysis, options: ReportOptions, diagnoser: Diagnoser, folder: Path, prefix: str
) -> tuple[list[Table], str]:
    """Also why some are missing, if they are. An earlier report's files of those are removed."""
    for name, suffix in product(FAILURE_TABLES, ("md", "tex", "csv")):
        (folder / "tables" / f"{prefix}{name}.{suffix}").unlink(missing_ok=True)
    of_failures, cause = why_methods_fail(analysis, options, diagnoser)
    if cause:
        log.info("%s", cause)
    return [*tables_of(analysis, named_pair(analysis.comparison, options.pair)), *of_failures], cause


def _check_replaceable(folder: Path) -> None:
    page = folder / "index.html"
    if page.is_file() and PAGE_MARK not in page.read_bytes():
        raise MetacompError(f"The report would overwrite {page}, which is not a report. Choose another output_dir.")


def _write_table(table: Table, folder: Path, prefix: str, scope: str, spread: str, report: Report) -> None:
    for suffix, text in ("md", table.markdown()), ("tex", table.latex(scope)), ("csv", table.csv(spread)):
        write_text(folder / "tables" / f"{prefix}{table.name}.{suffix}", text)
    report.tables.append(replace(table, name=prefix + table.name))
    if table.name in PRINTED:
        header, *rows = table.plain()
        print_table(header, rows, table.left)
        results.print(table.caption + "\n")


def _write_section(
    analysis: Analysis, tables: list[Table], pictures: list[Picture], folder: Path, prefix: str, report: Report
) -> dict[str, Any]:
    comparison = analysis.comparison
    sample, wrong, caption = mistakes(analysis)
    errors = Table("errors", "Errors", caption, [name.title() for name in Mistake._fields], wrong)
    scope = re.sub("[^A-Za-z0-9]+", "-", f"{comparison.name[:40]} {comparison.mark[:6]}") + ":"
    for table in tables:
        _write_table(table, folder, prefix, scope, {"sd": "sd", "ci": "ci95"}[analysis.spread], report)
    write_text(folder / "tables" / f"{prefix}errors.csv", errors.csv())
    report.pictures |= {prefix + picture.name: picture.png for picture in pictures}

    outcome, leaders = verdict(analysis), analysis.leaders(analysis.set)
    all_caveats = [*unfairness(analysis), *caveats(comparison), *doubtful_choices(analysis), *font_warnings(pictures)]
    for caveat in all_caveats:
        log.warning("%s", caveat)
    results.print(outcome)
    if best := best_run(analysis, Path()):
        results.print(best)
    return {
        "name": comparison.name,
        "prefix": prefix,
        "verdict": outcome,
        "leaders": ", ".join(each.name for each in leaders),
        "score": analysis.score(leaders[0], analysis.set, metric=analysis.metric) if leaders else None,
        "measure": f"{analysis.unit()} on {analysis.set}",
        "setup": f"{_setup(analysis)} {best_run(analysis, folder) or ''}",
        "warnings": all_caveats,
        "tables": tables,
        "pictures": {
            each.name: {"caption": each.caption, "png": base64.b64encode(each.png.read_bytes()).decode()}
            for each in pictures
        },
        "mistakes": sample,
        "mistakes_caption": errors.caption,
    }


def _setup(analysis: Analysis) -> str:
    """What the methods share. The table of costs has the rest."""
    runs = analysis.comparison.finished
    datasets = [run.config["dataset"] for run in runs]
    facts: dict[str, Iterable[Any]] = {
        "Data": (str(each["train"]) if each["name"] == "files" else each["name"] for each in datasets),
        "Seeds": (run.seed for run in runs),
        "Hardware": filter(None, (run.result.hardware.device for run in runs)),
        "Git commit": filter(None, (run.result.code.git_commit for run in runs)),
    }
    listed = {name: ", ".join(map(str, sorted(set(values)))) for name, values in facts.items()}
    return " ".join(f"{name}: {text}." for name, text in listed.items() if text)
