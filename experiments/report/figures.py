"""The report's figures."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from metacomp.experiments.report.analysis import Analysis
from metacomp.experiments.report.statistics import SPREADS, estimate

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


def _dots_and_mean(axes: Axes, row: int, values: Collection[float], analysis: Analysis, look: dict[str, Any]) -> None:
    if summary := estimate(values, analysis.spread):
        if summary.spread is None:
            axes.plot(summary.mean, row, **look)
            return
        axes.plot(list(values), [row + 0.17] * len(values), "o", color=look["color"], alpha=0.45, markersize=4, mew=0)
        reach = np.minimum(summary.spread, [[summary.mean], [max(0, 100 - summary.mean)]])  # Scores lie in [0, 100].
        axes.errorbar(summary.mean, row - 0.1, xerr=reach, capsize=3, **look)


def _scores(analysis: Analysis) -> Plot:
    figure, axes = _rows([method.name for method in analysis.methods], 0.42, f"{analysis.unit()} on {analysis.set}")
    for row, method in enumerate(analysis.methods):
        _dots_and_mean(axes, row, analysis.scores(method, analysis.set).values(), analysis, _look(row))
    return Plot(
        "scores", f"A dot for each run, under the mean and its {SPREADS[analysis.spread]}, cut at 0 and 100.", figure
    )


def _tuning(analysis: Analysis) -> Plot:
    points = [(grid, point) for grid in analysis.comparison.grids for point in grid.points]
    unit = f"{analysis.unit(analysis.chosen_by)} on {points[0][0].select_on}"
    figure, axes = _rows([f"{grid.method}: {point.name}" for grid, point in points], 0.36, unit)
    for row, (grid, point) in enumerate(points):
        look = _look([method.name for method in analysis.methods].index(grid.method))
        look |= {} if point.name == grid.chosen else {"markerfacecolor": "white"}
        _dots_and_mean(
            axes, row, analysis.scores(point, grid.select_on, metric=analysis.chosen_by).values(), analysis, look
        )
    return Plot("tuning", "The grid, on the tuning seeds. A filled mark is the setting that was chosen.", figure)


def _by_case(analysis: Analysis, unit: str) -> tuple[Figure, Axes, np.ndarray, list[list[list[float]]]]:
    """A figure with a row for each case, each method's offset within a row, and the scores by method and case."""
    count, kinds = len(analysis.methods), list(analysis.cases.values())
    labels = [f"{case} ({kind})" if kind == "structural" else case for case, kind in analysis.cases.items()]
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
    figure, axes, offsets, scores = _by_case(analysis, f"Exact match (%) on {analysis.set}")
    for number, by_case in enumerate(scores):
        rows = [row + offsets[number] for row, values in enumerate(by_case) for _ in values]
        axes.plot(
            [v for values in by_case for v in values], rows, ls="", alpha=0.6, markersize=4, mew=0, **_look(number)
        )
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
    monitor = analysis.config["evaluation"]["monitor"]
    columns = {"train_loss": "Training loss"}
    if monitor:
        columns[f"{monitor}_{analysis.chosen_by}"] = f"{analysis.unit(analysis.chosen_by)} on {monitor}"
    figure = Figure((WIDTH, 2.9))
    for axes, (column, label) in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns.items(), strict=True):
        is_loss = column == "train_loss"
        for number, rows in enumerate(curves):
            by_step = defaultdict(list)
            for row in rows:
                if column in row:
                    by_step[row["step"]].append(row[column] * (100 if "%" in label else 1))
            steps, look = sorted(by_step), _look(number)
            low, mean, high = ([reduce(by_step[step]) for step in steps] for reduce in (min, fmean, max))  # type: ignore[operator]
            axes.plot(steps, mean, linewidth=1.2, markersize=0 if is_loss and len(steps) > 1 else 3, **look)
            axes.fill_between(steps, low, high, color=look["color"], alpha=0.13, linewidth=0)
        axes.set(xlabel="Step", ylabel=label, yscale="log" if is_loss else "linear")
        if is_loss:
            axes.yaxis.set(
                major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter()
            )
    _legend(figure, analysis)
    yield Plot("curves", "Learning curves: the mean over seeds, with their range shaded.", figure)


def _lengths(analysis: Analysis) -> Iterator[Plot]:
    def outcomes(run: Any) -> list[tuple[int, bool]]:
        return [(len(e.target), guess == " ".join(e.target)) for e, guess in run.folder.predictions(analysis.set)]

    pooled = [
        np.array([pair for run in m.finished for pair in outcomes(run)]).reshape(-1, 2).T for m in analysis.methods
    ]
    if not (everything := np.concatenate([lengths for lengths, _ in pooled])).size:
        return
    edges = np.unique(np.quantile(everything, np.linspace(0, 1, LENGTH_BINS + 1)[1:], method="lower"))
    figure = Figure((WIDTH, 2.9))
    axes = figure.subplots()
    for number, (lengths, right) in enumerate(pooled):
        bins = edges.searchsorted(lengths)
        points = np.array([(lengths[bins == b].mean(), 100 * right[bins == b].mean()) for b in np.unique(bins)])
        axes.plot(*points.reshape(-1, 2).T, markersize=4, linewidth=1.2, **_look(number))
    axes.set(xlabel="Target length (words)", ylabel=f"Exact match (%) on {analysis.set}")
    _legend(figure, analysis)
    counts = np.bincount(edges.searchsorted(everything)) // sum(len(m.finished) for m in analysis.methods)
    caption = f"Accuracy by length, over all seeds. The points hold {', '.join(map(str, counts))} examples."
    yield Plot("lengths", caption, figure)
