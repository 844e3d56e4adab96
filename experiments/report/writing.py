"""The report's files."""

import base64
import logging
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.files import replacing, write_text
from metacomp.experiments.config.metrics import MetricChoices
from metacomp.experiments.console import print_table, results
from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.caveats import caveats
from metacomp.experiments.report.figures import STYLE, plots
from metacomp.experiments.report.mistakes import mistakes
from metacomp.experiments.report.options import ReportOptions
from metacomp.experiments.report.rescoring import add_metric
from metacomp.experiments.report.runs import Comparison, find_comparisons
from metacomp.experiments.report.table import Table

PAGE_MARK = b'<link rel="icon" href="data:,">'
"""The page of every release has this line."""

log = logging.getLogger(__name__)


@dataclass
class Report:
    complete: bool
    """Whether every run has finished."""
    tables: list[Table] = field(default_factory=list)
    pictures: dict[str, Path] = field(default_factory=dict)


def write_report(options: ReportOptions, metric_choices: MetricChoices | None = None) -> Report:
    roots = options.runs if isinstance(options.runs, list) else [options.runs]
    comparisons = find_comparisons(roots or [Path()])
    if options.baseline:
        _put_first(comparisons, options.baseline)
    if options.metric:
        for comparison in comparisons:
            add_metric(comparison, options.metric, metric_choices or MetricChoices())
    analyses = [Analysis(comparison, options.set, options.metric, options.spread) for comparison in comparisons]
    folder = options.output_dir or roots[0] / "report"
    _check_replaceable(folder)
    report = Report(complete=all(comparison.complete for comparison in comparisons))

    sections = []
    for number, analysis in enumerate(analyses, 1):
        prefix = re.sub(r"\W+", "_", f"{number}_{analysis.comparison.name[:60]}_") if len(analyses) > 1 else ""
        if prefix:
            results.print(f"== {analysis.comparison.name} ==\n")
        sections.append(_write_section(analysis, folder, prefix, report))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    page = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    write_text(folder / "index.html", page.render(sections=sections))
    results.print(f"The report is {folder / 'index.html'}, with tables/ and figures/ beside it.")
    return report


def _check_replaceable(folder: Path) -> None:
    page = folder / "index.html"
    if page.is_file() and PAGE_MARK not in page.read_bytes():
        raise MetacompError(f"The report would overwrite {page}, which is not a report. Choose another output_dir.")


def _put_first(comparisons: Sequence[Comparison], baseline: str) -> None:
    names = {method.name for comparison in comparisons for method in comparison.methods}
    if baseline not in names:
        raise MetacompError(f"No method is named '{baseline}'. {suggestion(baseline, names)}")
    for comparison in comparisons:
        comparison.methods.sort(key=lambda method: method.name != baseline)


def _write_section(analysis: Analysis, folder: Path, prefix: str, report: Report) -> dict[str, Any]:
    tables = list(analysis.tables())
    sample, errors = mistakes(analysis)
    spread = {"sd": "sd", "ci": "ci95"}[analysis.spread]
    for table in tables:
        for suffix, text in ("md", table.markdown()), ("tex", table.latex()), ("csv", table.csv(spread)):
            write_text(folder / "tables" / f"{prefix}{table.name}.{suffix}", text)
        report.tables.append(replace(table, name=prefix + table.name))
        if table.name in ("results", "significance"):
            header, *rows = table.plain()
            print_table(header, rows, table.left)
            results.print(table.caption + "\n")
    write_text(folder / "tables" / f"{prefix}errors.csv", errors.csv())
    all_caveats = caveats(analysis.comparison)
    for caveat in all_caveats:
        log.warning("%s", caveat)
    if best := _best_run(analysis, Path()):
        results.print(best)

    pictures = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # Of glyphs that the font lacks.
        for name, caption, figure in plots(analysis):
            for suffix in "pdf", "png":
                path = folder / "figures" / f"{prefix}{name}.{suffix}"
                with replacing(path) as scratch:
                    figure.savefig(scratch, format=suffix, dpi=200)
            report.pictures[prefix + name] = path
            pictures[name] = {"caption": caption, "png": base64.b64encode(path.read_bytes()).decode()}
    return {
        "name": analysis.comparison.name,
        "setup": f"{_setup(analysis)} {_best_run(analysis, folder) or ''}",
        "warnings": all_caveats,
        "tables": tables,
        "pictures": pictures,
        "mistakes": sample,
        "mistakes_caption": errors.caption,
    }


def _setup(analysis: Analysis) -> str:
    """The data, the models and the training, in a few sentences."""
    runs = analysis.comparison.finished
    if not runs:
        return "No run has finished."

    def listed(values: Iterable[Any]) -> str:
        return ", ".join(map(str, sorted(set(values))))

    datasets = [run.config["dataset"] for run in runs]
    data = listed(str(dataset["train"]) if dataset["name"] == "files" else dataset["name"] for dataset in datasets)
    models = listed(run.config["choices"]["model"] for run in runs)
    parameters = listed(run.result["parameters"] for run in runs)
    steps = listed(run.result["steps"] for run in runs)
    minutes = sum(run.result["training_seconds"] for run in runs) / 60
    devices = listed(run.result["hardware"]["device"] for run in runs)
    commits = listed(filter(None, ((run.result["code"] or {}).get("git_commit") for run in runs)))
    return (
        f"Data: {data}. Model: {models}, with {parameters} parameters. Steps: {steps}. "
        f"Seeds: {listed(run.seed for run in runs)}. Training took {minutes:.1f} minutes on {devices}."
        + (f" Git commit: {commits}." if commits else "")
    )


def _best_run(analysis: Analysis, seen_from: Path) -> str | None:
    """The run to use for prediction, chosen on dev among those that still have their weights."""
    name = analysis.deciding_metric
    merits = {
        run.folder.path: analysis.metrics[name].merit(run.result["metrics"]["dev"][name])
        for run in analysis.comparison.finished
        if name in run.result["metrics"].get("dev", {}) and run.folder.has_model
    }
    if not merits:
        return None
    return f"The run with the best dev score is {os.path.relpath(max(merits, key=merits.__getitem__), seen_from)}"
