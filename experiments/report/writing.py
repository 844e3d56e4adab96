"""The report's files."""

import base64
import logging
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from metacomp.core.errors import MetacompError, suggestion
from metacomp.core.files import replacing, write_text
from metacomp.core.settings import Settings
from metacomp.experiments.console import print_table, results
from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.figures import STYLE, plots
from metacomp.experiments.report.mistakes import mistakes
from metacomp.experiments.report.runs import Comparison, find_comparisons
from metacomp.experiments.report.statistics import Spread
from metacomp.experiments.report.table import Table

log = logging.getLogger(__name__)


class ReportOptions(Settings):
    runs: Path | list[Path]
    output_dir: Path | None = None
    baseline: str | None = None
    set: str | None = None
    metric: str | None = None
    spread: Spread | None = None


@dataclass
class Report:
    complete: bool
    """Whether every run has finished."""
    tables: list[Table] = field(default_factory=list)
    pictures: dict[str, Path] = field(default_factory=dict)


def write_report(options: ReportOptions) -> Report:
    roots = options.runs if isinstance(options.runs, list) else [options.runs]
    comparisons = find_comparisons(roots or [Path()])
    if options.baseline:
        _put_first(comparisons, options.baseline)
    analyses = [Analysis(comparison, options.set, options.metric, options.spread) for comparison in comparisons]
    folder, report = options.output_dir or roots[0] / "report", Report(all(c.complete for c in comparisons))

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


def _put_first(comparisons: Sequence[Comparison], baseline: str) -> None:
    if baseline not in (names := {method.name for comparison in comparisons for method in comparison.methods}):
        raise MetacompError(f"No method is named '{baseline}'. {suggestion(baseline, names)}")
    for comparison in comparisons:
        comparison.methods.sort(key=lambda method: method.name != baseline)


def _write_section(analysis: Analysis, folder: Path, prefix: str, report: Report) -> dict[str, Any]:
    tables, (sample, errors) = list(analysis.tables()), mistakes(analysis)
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
    for warning in (troubles := analysis.comparison.warnings()):
        log.warning("%s", warning)
    if best := _best_run(analysis, Path()):
        results.print(best)

    pictures = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # Of glyphs that the font lacks.
        for name, caption, figure in plots(analysis):
            for suffix in "pdf", "png":
                with replacing(path := folder / "figures" / f"{prefix}{name}.{suffix}") as scratch:
                    figure.savefig(scratch, format=suffix, dpi=200)
            report.pictures[prefix + name] = path
            pictures[name] = {"caption": caption, "png": base64.b64encode(path.read_bytes()).decode()}
    return {
        "name": analysis.comparison.name,
        "about": f"{_about(analysis)} {_best_run(analysis, folder) or ''}",
        "warnings": troubles,
        "tables": tables,
        "pictures": pictures,
        "mistakes": sample,
        "mistakes_caption": errors.caption,
    }


def _about(analysis: Analysis) -> str:
    runs = [run for method in analysis.methods for run in method.finished]

    def each(values: Any) -> str:
        return ", ".join(map(str, sorted(set(values))))

    facts = [run.result for run in runs if run.result]
    if not facts:
        return "No run has finished."
    minutes = sum(fact["training_seconds"] for fact in facts) / 60
    datasets = (run.config["dataset"] for run in runs)
    return (
        f"Data: {each(str(d['train']) if d['name'] == 'files' else d['name'] for d in datasets)}. "
        f"Model: {each(run.config['choices']['model'] for run in runs)}, with {each(f['parameters'] for f in facts)} "
        f"parameters. Steps: {each(f['steps'] for f in facts)}. Seeds: {each(run.seed for run in runs)}. Training "
        f"took {minutes:.1f} minutes on {each(f['hardware']['device'] for f in facts)}."
    )


def _best_run(analysis: Analysis, seen_from: Path) -> str | None:
    """The run to use for prediction, chosen on dev among those that still have their weights."""
    runs = [
        run
        for method in analysis.methods
        for run in method.finished
        if run.result and "dev" in run.result["metrics"] and run.folder.checkpoints_path.is_dir()
    ]
    best = max(runs, key=lambda run: (run.result or {})["metrics"]["dev"].get(analysis.chosen_by, 0), default=None)
    return f"The run with the best dev score is {os.path.relpath(best.folder.path, seen_from)}" if best else None
