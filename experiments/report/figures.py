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
from metacomp.experiments.report.runs import Group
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
USED_SHARE_OF_ROW = 0.8  # The rest is a gap between cases.


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


def plots(analysis: Analysis) -> Iterator[Plot]:
    if any(method.finished for method in analysis.methods):
        yield _scores(analysis)
        if 0 < len(analysis.cases) <= MOST_CASES:
            yield _cases(analysis)
            yield _distances(analysis)
        yield from _curves(analysis)
        yield from _lengths(analysis)
    if analysis.comparison.grids:
        yield _tuning(analysis)


def _style(number: int) -> dict[str, Any]:
    """The colour and marker of the method with this number."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _wrap(label: str) -> str:
    return textwrap.fill(label, 44, max_lines=4)


def _figure_with_rows(labels: list[str], least_row_height: float, unit: str) -> tuple[Figure, Axes]:
    """An empty figure with a row for each label, from the top down. Heights are in inches."""
    labels = [_wrap(label) for label in labels]
    most_lines = max(label.count("\n") for label in labels) + 1
    row_height = max(least_row_height, 0.17 * most_lines)
    figure = Figure((WIDTH, 0.9 + row_height * len(labels)))
    axes = figure.subplots()
    axes.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5), xlabel=unit)
    axes.grid(axis="y", visible=False)
    return figure, axes


def _legend(figure: Figure, analysis: Analysis) -> None:
    names = [_wrap(method.name) for method in analysis.methods]
    column_width = 8 + max(map(len, names))  # In characters, with room for the marker. About 90 fit on a line.
    columns = max(1, min(len(names), 90 // column_width))
    legend = figure.legend(
        [Line2D([], [], **_style(number)) for number in range(len(names))],
        ["method"] * len(names),  # Set below, as Matplotlib would hide a name that starts with an underscore.
        loc="outside upper center",
        ncols=columns,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _dots_and_mean(
    axes: Axes, row: int, values: Collection[float], spread: Spread, style: dict[str, Any], metric: MetricInfo
) -> None:
    summary = estimate(values, spread)
    if summary is None:
        return
    if summary.spread is None:
        axes.plot(summary.mean, row, **style)
        return
    axes.plot(list(values), [row + 0.17] * len(values), "o", color=style["color"], alpha=0.45, markersize=4, mew=0)
    # The error bar stops at the ends of the scale: at 0, and for a percentage at 100.
    below = above = summary.spread
    if min(values) >= 0:
        below = min(below, summary.mean)
    if metric.scale == 100 and max(values) <= 100:
        above = min(above, 100 - summary.mean)
    axes.errorbar(summary.mean, row - 0.1, xerr=[[below], [max(0, above)]], capsize=3, **style)


def _scores(analysis: Analysis) -> Plot:
    metric = analysis.metrics[analysis.metric]
    names = [method.name for method in analysis.methods]
    figure, axes = _figure_with_rows(names, 0.42, f"{metric.unit} on {analysis.set}")
    for row, method in enumerate(analysis.methods):
        values = analysis.scores(method, analysis.set).values()
        _dots_and_mean(axes, row, values, analysis.spread, _style(row), metric)
    caption = f"A dot for each run, under the mean and its {SPREADS[analysis.spread]}. Bars stop at the scale's ends."
    return Plot("scores", caption, figure)


def _tuning(analysis: Analysis) -> Plot:
    grids = analysis.comparison.grids
    names = [method.name for method in analysis.methods]
    points = [(grid, point) for grid in grids for point in grid.points]
    unit = f"{analysis.unit(analysis.tuning_metric(grids[0]))} on {grids[0].select_on}"
    figure, axes = _figure_with_rows([f"{grid.method}: {point.name}" for grid, point in points], 0.36, unit)
    for row, (grid, point) in enumerate(points):
        style = _style(names.index(grid.method))
        metric = analysis.tuning_metric(grid)
        if point.name != grid.chosen:
            style["markerfacecolor"] = "white"
        values = analysis.scores(point, grid.select_on, metric=metric).values()
        _dots_and_mean(axes, row, values, analysis.spread, style, analysis.metrics[metric])
    return Plot("tuning", "The grid, on the tuning seeds. A filled mark is the setting that was chosen.", figure)


def _figure_with_cases(analysis: Analysis, unit: str) -> tuple[Figure, Axes]:
    """An empty figure with a row for each case. A dark line separates the kinds of case."""
    kinds = list(analysis.cases.values())
    usual_kind = mode(kinds)
    labels = [case if kind in ("", usual_kind) else f"{case} ({kind})" for case, kind in analysis.cases.items()]
    row_height = max(0.25, 0.085 * len(analysis.methods))
    figure, axes = _figure_with_rows(labels, row_height, unit)
    for row in range(1, len(kinds)):
        starts_a_kind = kinds[row] != kinds[row - 1]
        axes.axhline(row - 0.5, color="#555555" if starts_a_kind else "#e8e8e8", linewidth=0.8)
    _legend(figure, analysis)
    return figure, axes


def _offsets(analysis: Analysis) -> np.ndarray:
    """For each method, how far it is drawn from the middle of a case's row."""
    count = len(analysis.methods)
    places_from_middle = np.arange(count) - (count - 1) / 2
    return places_from_middle * USED_SHARE_OF_ROW / count


def _case_scores(analysis: Analysis, method: Group) -> list[list[float]]:
    """For each case, the score of each of the method's runs."""
    return [list(analysis.scores(method, analysis.set, "cases", case).values()) for case in analysis.cases]


def _cases(analysis: Analysis) -> Plot:
    figure, axes = _figure_with_cases(analysis, f"{analysis.unit(analysis.case_metric)} on {analysis.set}")
    offsets = _offsets(analysis)
    for number, method in enumerate(analysis.methods):
        scores = []
        heights = []
        for row, values in enumerate(_case_scores(analysis, method)):
            scores += values
            heights += [row + offsets[number]] * len(values)
        axes.plot(scores, heights, ls="", alpha=0.6, markersize=4, mew=0, **_style(number))
    if analysis.metrics[analysis.case_metric].scale == 100:
        axes.set_xlim(-3, 103)
    return Plot("cases", "Each case, with a dot for each run.", figure)


def _distances(analysis: Analysis) -> Plot:
    figure, axes = _figure_with_cases(analysis, "Points above or below the mean of the methods")
    means_by_method = []
    for method in analysis.methods:
        means_by_method.append([fmean(values) if values else np.nan for values in _case_scores(analysis, method)])
    means = np.ma.masked_invalid(means_by_method)  # (methods, cases), masked where a method has no score.
    distances = (means - means.mean(0)).filled(0)
    rows = np.arange(len(analysis.cases))
    bar_height = USED_SHARE_OF_ROW / len(analysis.methods)
    for number, offset in enumerate(_offsets(analysis)):
        axes.barh(rows + offset, distances[number], bar_height, color=_style(number)["color"])
    axes.axvline(0, color="black", linewidth=0.8)
    return Plot("case_distances", "Each method's distance from the mean of the methods, by case.", figure)


def _curves(analysis: Analysis) -> Iterator[Plot]:
    curves = [[row for run in method.finished for row in run.folder.curves()] for method in analysis.methods]
    if not any(curves):
        return
    monitor = analysis.config["evaluation"]["monitor"]
    metric = analysis.metrics[analysis.deciding_metric]
    figure = Figure((WIDTH, 2.9))
    panels = figure.subplots(1, 2 if monitor else 1, squeeze=False)[0]
    loss_axes = panels[0]
    for number, rows in enumerate(curves):
        losses = []
        for row in rows:
            if "train_loss" in row:
                # A model's own loss terms are left out, so that its curve can be compared with the others.
                loss = row.get("train_loss_sequence", row["train_loss"])
                losses.append((row["step"], loss))
        _curve(loss_axes, losses, _style(number), marked=False)
    loss_axes.set(xlabel="Step", ylabel="Training loss", yscale="log")
    loss_axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    if monitor:
        dev_axes = panels[1]
        column = f"{monitor}_{analysis.deciding_metric}"
        for number, rows in enumerate(curves):
            scores = [(row["step"], row[column] * metric.scale) for row in rows if column in row]
            _curve(dev_axes, scores, _style(number), marked=True)
        dev_axes.set(xlabel="Step", ylabel=f"{metric.unit} on {monitor}")
    _legend(figure, analysis)
    yield Plot("curves", "Learning curves: the mean over seeds, with their range shaded.", figure)


def _curve(axes: Axes, points: list[tuple[float, float]], style: dict[str, Any], marked: bool) -> None:
    by_step = defaultdict(list)
    for step, value in points:
        by_step[step].append(value)
    steps = sorted(by_step)
    means = [fmean(by_step[step]) for step in steps]
    lowest = [min(by_step[step]) for step in steps]
    highest = [max(by_step[step]) for step in steps]
    has_markers = marked or len(steps) == 1  # A line of one point would not show.
    axes.plot(steps, means, linewidth=1.2, markersize=3 if has_markers else 0, **style)
    axes.fill_between(steps, lowest, highest, color=style["color"], alpha=0.13, lw=0)


def _lengths(analysis: Analysis) -> Iterator[Plot]:
    by_method = []
    for method in analysis.methods:
        judged = [each for run in method.finished for each in analysis.judged(run)]
        lengths = np.array([len(example.target) for example, _, _ in judged])
        right = np.array([is_right for _, _, is_right in judged])
        by_method.append((lengths, right))
    all_lengths = np.concatenate([lengths for lengths, _ in by_method])
    if not all_lengths.size:
        return
    # Each bin holds about the same number of examples. An edge is the greatest length in its bin.
    quantiles = np.linspace(0, 1, LENGTH_BINS + 1)[1:]
    edges = np.unique(np.quantile(all_lengths, quantiles, method="lower"))
    figure = Figure((WIDTH, 2.9))
    axes = figure.subplots()
    for number, (lengths, right) in enumerate(by_method):
        bins = edges.searchsorted(lengths)
        masks = [bins == each for each in np.unique(bins)]
        mean_lengths = [lengths[mask].mean() for mask in masks]
        accuracies = [100 * right[mask].mean() for mask in masks]
        axes.plot(mean_lengths, accuracies, markersize=4, linewidth=1.2, **_style(number))
    axes.set(xlabel="Target length (words)", ylabel=f"{analysis.metrics[analysis.judge].title} (%) on {analysis.set}")
    _legend(figure, analysis)
    counts = np.bincount(edges.searchsorted(all_lengths)) // len(analysis.comparison.finished)
    caption = f"Accuracy by length, over all seeds. The points hold {', '.join(map(str, counts))} examples."
    yield Plot("lengths", caption, figure)
