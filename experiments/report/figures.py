"""The report's figures."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from statistics import fmean, mode
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.options import Spread
from metacomp.experiments.report.statistics import SPREADS, estimate
from metacomp.experiments.scoring.base import MetricInfo

# Okabe and Ito's colours, which colour-blind readers can tell apart. The baseline is grey.
COLOURS = ("#555555", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP*"
STYLE: Any = {
    "text.parse_math": False,  # A $ in the data is just a dollar.
    "font.size": 9,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.08,
}
WIDTH = 6.5
LENGTH_BINS = 12
MOST_CASES = 40


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def plots(analysis: Analysis) -> Iterator[Plot]:
    if any(method.finished for method in analysis.methods):
        yield _scores(analysis)
        if 0 < len(analysis.cases) <= MOST_CASES:
            yield from (_cases(analysis), _distances(analysis))
        yield from _curves(analysis)
        yield from _lengths(analysis)
    if analysis.comparison.grids:
        yield _tuning(analysis)


def _look(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _wrap(label: str) -> str:
    return textwrap.fill(label, 44, max_lines=4)


def _rows(labels: list[str], height: float, unit: str) -> tuple[Figure, Axes]:
    labels = [_wrap(label) for label in labels]
    lines = max(label.count("\n") for label in labels) + 1
    figure = Figure((WIDTH, 0.9 + max(height, 0.17 * lines) * len(labels)))
    axes = figure.subplots()
    axes.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5), xlabel=unit)
    axes.grid(axis="y", visible=False)
    return figure, axes


def _legend(figure: Figure, analysis: Analysis) -> None:
    names = [_wrap(method.name) for method in analysis.methods]
    legend = figure.legend(
        [Line2D([], [], **_look(number)) for number in range(len(names))],
        ["method"] * len(names),  # Matplotlib would hide a name that starts with an underscore.
        loc="outside upper center",
        ncols=max(1, min(len(names), 90 // (8 + max(map(len, names))))),
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _dots_and_mean(
    axes: Axes, row: int, values: Collection[float], spread: Spread, look: dict[str, Any], metric: MetricInfo
) -> None:
    summary = estimate(values, spread)
    if summary is None:
        return
    if summary.spread is None:
        axes.plot(summary.mean, row, **look)
        return
    axes.plot(list(values), [row + 0.17] * len(values), "o", color=look["color"], alpha=0.45, markersize=4, mew=0)
    below = min(summary.spread, summary.mean) if min(values) >= 0 else summary.spread
    above = min(summary.spread, 100 - summary.mean) if metric.scale == 100 and max(values) <= 100 else summary.spread
    axes.errorbar(summary.mean, row - 0.1, xerr=[[below], [max(0, above)]], capsize=3, **look)


def _scores(analysis: Analysis) -> Plot:
    metric = analysis.metrics[analysis.metric]
    figure, axes = _rows([method.name for method in analysis.methods], 0.42, f"{metric.unit} on {analysis.set}")
    for row, method in enumerate(analysis.methods):
        _dots_and_mean(axes, row, analysis.scores(method, analysis.set).values(), analysis.spread, _look(row), metric)
    caption = f"A dot for each run, under the mean and its {SPREADS[analysis.spread]}. Bars stop at the scale's ends."
    return Plot("scores", caption, figure)


def _tuning(analysis: Analysis) -> Plot:
    grids, names = analysis.comparison.grids, [method.name for method in analysis.methods]
    points = [(grid, point) for grid in grids for point in grid.points]
    unit = f"{analysis.unit(analysis.tuning_metric(grids[0]))} on {grids[0].select_on}"
    figure, axes = _rows([f"{grid.method}: {point.name}" for grid, point in points], 0.36, unit)
    for row, (grid, point) in enumerate(points):
        look, metric = _look(names.index(grid.method)), analysis.tuning_metric(grid)
        if point.name != grid.chosen:
            look["markerfacecolor"] = "white"
        values = analysis.scores(point, grid.select_on, metric=metric).values()
        _dots_and_mean(axes, row, values, analysis.spread, look, analysis.metrics[metric])
    return Plot("tuning", "The grid, on the tuning seeds. A filled mark is the setting that was chosen.", figure)


def _by_case(analysis: Analysis, unit: str) -> tuple[Figure, Axes, np.ndarray, list[list[list[float]]]]:
    """A figure with a row for each case, each method's offset within a row, and the scores by method and case."""
    count, kinds = len(analysis.methods), list(analysis.cases.values())
    usual_kind = mode(kinds)
    labels = [f"{case} ({kind})" if kind not in ("", usual_kind) else case for case, kind in analysis.cases.items()]
    figure, axes = _rows(labels, max(0.25, 0.085 * count), unit)
    for row in range(1, len(kinds)):
        axes.axhline(row - 0.5, color="#555555" if kinds[row] != kinds[row - 1] else "#e8e8e8", linewidth=0.8)
    _legend(figure, analysis)
    scores = [
        [[*analysis.scores(m, analysis.set, "cases", case).values()] for case in analysis.cases]
        for m in analysis.methods
    ]
    return figure, axes, (np.arange(count) - (count - 1) / 2) * 0.8 / count, scores


def _cases(analysis: Analysis) -> Plot:
    figure, axes, offsets, scores = _by_case(analysis, f"{analysis.unit(analysis.case_metric)} on {analysis.set}")
    for number, by_case in enumerate(scores):
        rows = [row + offsets[number] for row, values in enumerate(by_case) for _ in values]
        axes.plot(
            [v for values in by_case for v in values], rows, ls="", alpha=0.6, markersize=4, mew=0, **_look(number)
        )
    if analysis.metrics[analysis.case_metric].scale == 100:
        axes.set_xlim(-3, 103)
    return Plot("cases", "Each case, with a dot for each run.", figure)


def _distances(analysis: Analysis) -> Plot:
    figure, axes, offsets, scores = _by_case(analysis, "Points above or below the mean of the methods")
    means = np.ma.masked_invalid([[fmean(values) if values else np.nan for values in by_case] for by_case in scores])
    for number, distances in enumerate((means - means.mean(0)).filled(0)):
        axes.barh(
            np.arange(len(distances)) + offsets[number], distances, 0.8 / len(offsets), color=_look(number)["color"]
        )
    axes.axvline(0, color="black", linewidth=0.8)
    return Plot("case_distances", "Each method's distance from the mean of the methods, by case.", figure)


def _curves(analysis: Analysis) -> Iterator[Plot]:
    curves = [[row for run in method.finished for row in run.folder.curves()] for method in analysis.methods]
    if not any(curves):
        return
    monitor, metric = analysis.config["evaluation"]["monitor"], analysis.metrics[analysis.deciding_metric]
    figure = Figure((WIDTH, 2.9))
    loss_axes, *dev_axes = figure.subplots(1, 2 if monitor else 1, squeeze=False)[0]
    for number, rows in enumerate(curves):
        # A model's own loss terms are left out, so that its curve compares with the others.
        losses = [
            (row["step"], row.get("train_loss_sequence", row["train_loss"])) for row in rows if "train_loss" in row
        ]
        _curve(loss_axes, losses, _look(number), marked=False)
    loss_axes.set(xlabel="Step", ylabel="Training loss", yscale="log")
    loss_axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    for axes in dev_axes:
        column = f"{monitor}_{analysis.deciding_metric}"
        for number, rows in enumerate(curves):
            scores = [(row["step"], row[column] * metric.scale) for row in rows if column in row]
            _curve(axes, scores, _look(number), marked=True)
        axes.set(xlabel="Step", ylabel=f"{metric.unit} on {monitor}")
    _legend(figure, analysis)
    yield Plot("curves", "Learning curves: the mean over seeds, with their range shaded.", figure)


def _curve(axes: Axes, points: list[tuple[float, float]], look: dict[str, Any], marked: bool) -> None:
    by_step = defaultdict(list)
    for step, value in points:
        by_step[step].append(value)
    steps = sorted(by_step)
    values = [by_step[step] for step in steps]
    axes.plot(steps, list(map(fmean, values)), linewidth=1.2, markersize=3 if marked or len(steps) == 1 else 0, **look)
    axes.fill_between(steps, list(map(min, values)), list(map(max, values)), color=look["color"], alpha=0.13, lw=0)


def _lengths(analysis: Analysis) -> Iterator[Plot]:
    by_method = []
    for method in analysis.methods:
        pairs = [(len(example.target), right) for run in method.finished for example, _, right in analysis.judged(run)]
        by_method.append(np.array(pairs).reshape(-1, 2).T)  # The lengths, and whether each prediction is right.
    all_lengths = np.concatenate([lengths for lengths, _ in by_method])
    if not all_lengths.size:
        return
    edges = np.unique(np.quantile(all_lengths, np.linspace(0, 1, LENGTH_BINS + 1)[1:], method="lower"))
    figure = Figure((WIDTH, 2.9))
    axes = figure.subplots()
    for number, (lengths, right) in enumerate(by_method):
        bins = edges.searchsorted(lengths)
        points = np.array([(lengths[bins == b].mean(), 100 * right[bins == b].mean()) for b in np.unique(bins)])
        axes.plot(*points.reshape(-1, 2).T, markersize=4, linewidth=1.2, **_look(number))
    axes.set(xlabel="Target length (words)", ylabel=f"{analysis.metrics[analysis.judge].title} (%) on {analysis.set}")
    _legend(figure, analysis)
    counts = np.bincount(edges.searchsorted(all_lengths)) // len(analysis.comparison.finished)
    caption = f"Accuracy by length, over all seeds. The points hold {', '.join(map(str, counts))} examples."
    yield Plot("lengths", caption, figure)
