"""Learning curves, against steps and against what the steps cost."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from metacomp.experiments.report.figures.style import WIDTH, Plot, keep_on_scale, legend, style_of
from metacomp.experiments.results.analysis import Analysis
from metacomp.experiments.results.comparisons import Group

Points = list[tuple[float, float]]
"""Steps, each with a value."""
SHADING = "the mean over seeds, with their range shaded"


def curve_plots(analysis: Analysis) -> Iterator[Plot]:
    curves = [[row for run in method.finished for row in run.folder.curves()] for method in analysis.methods]
    if not any(curves):
        return
    # A model's own loss terms are left out, so that its curve can be compared with the others.
    losses = [
        [(row["step"], row.get("train_loss_sequence", row["train_loss"])) for row in rows if "train_loss" in row]
        for rows in curves
    ]
    metric, monitor = analysis.metrics[analysis.deciding_metric], analysis.config["evaluation"]["monitor"]
    column = f"{monitor}_{analysis.deciding_metric}"
    scores = [[(row["step"], row[column] * metric.scale) for row in rows if column in row] for rows in curves]

    def draw(panels: list[Axes], unit: str) -> None:
        """The loss, and then the dev score if there is one."""
        for axes, by_method, is_score in zip(panels, [losses, scores], [False, True], strict=False):
            for number, (method, points) in enumerate(zip(analysis.methods, by_method, strict=True)):
                if each_step := _cost_of_a_step(method, unit):
                    _curve(axes, points, each_step, style_of(number), marked=is_score)
            axes.set_xlabel(unit.title())
            axes.xaxis.set(major_locator=MaxNLocator(5, integer=True), major_formatter=EngFormatter(sep=""))
            if is_score:
                axes.set_ylabel(f"{metric.unit} on {monitor}")
                keep_on_scale(axes.yaxis, metric)
            else:
                axes.set_ylabel("Training loss")
                _logarithmic_if_wide(axes)

    def plot(name: str, caption: str, units: list[str]) -> Plot:
        figure = Figure((WIDTH, 0.6 + 2.3 * len(units)))
        for unit, panels in zip(units, figure.subplots(len(units), 1 + any(scores), squeeze=False), strict=True):
            draw(list(panels), unit)
        legend(figure, analysis)
        return Plot(name, caption, figure)

    yield plot("curves", f"Learning curves: {SHADING}.", ["steps"])
    if any(_cost_of_a_step(method, "examples") for method in analysis.methods):
        caption = f"The same curves against the examples seen and the forward passes made: {SHADING}."
        yield plot("curves_by_cost", caption, ["examples", "passes"])


def _logarithmic_if_wide(axes: Axes) -> None:
    """A narrow logarithmic axis, or one of very many powers of ten, would get no numbers."""
    lowest, highest = axes.yaxis.get_data_interval()
    if highest > 10 * max(lowest, 0) and highest > 0:
        axes.set_yscale("log")
        subs = (1, 3) if highest < 1_000 * lowest else (1,)
        axes.yaxis.set(major_locator=LogLocator(subs=subs), major_formatter="{x:g}", minor_formatter=NullFormatter())


def _cost_of_a_step(method: Group, unit: str) -> float | None:
    if unit == "steps":
        return 1
    costs = [spent / run.result.steps for run in method.finished if (spent := getattr(run.result.cost, unit))]
    return fmean(costs) if costs else None


def _curve(axes: Axes, points: Points, each_step: float, style: dict[str, Any], marked: bool) -> None:
    by_step = defaultdict(list)
    for step, value in sorted(points):
        by_step[step].append(value)
    spent = [step * each_step for step in by_step]
    means, lowest, highest = ([summary(each) for each in by_step.values()] for summary in (fmean, min, max))
    has_markers = marked or len(spent) == 1  # A line of one point would not show.
    axes.plot(spent, means, linewidth=1.2, markersize=3 if has_markers else 0, **style)
    axes.fill_between(spent, lowest, highest, color=style["color"], alpha=0.13, lw=0)
